#pragma once

#include "core/layout/view/GraphModel.h"
#include "core/settings/Settings.h"

namespace fxlens {

/// The part of a graph that is drawn.
struct Focus {
    enum class Kind : std::uint8_t {
        Everything,
        Inputs,  ///< `subject` and all that feeds it.
        Users,   ///< `subject` and all that it feeds.
        Through, ///< Both of those.
        Between, ///< The paths between `subject` and `other`, in either direction.
        Inside,  ///< Only `subject`.
    };

    Kind kind = Kind::Everything;
    Entry subject;
    Entry other;
    bool operator==(const Focus&) const = default;
};

/// For each node, whether it is in focus. Dependencies count as edges. Linear time.
[[nodiscard]] Column<NodeId, bool> nodesInFocus(const GraphModel& model, const Focus& focus,
                                                std::span<const Edge> dependencies);

/// `what feeds linear_3`
[[nodiscard]] std::string describeFocus(const GraphModel& model, const Focus& focus);

/// Reads `--focus`: a node's name gives Through, and a module's path gives Inside. Throws Error if it is neither.
[[nodiscard]] Focus parseFocus(const GraphModel& model, std::string_view name);

} // namespace fxlens
