#pragma once

#include "core/diff/Diff.h"
#include "core/layout/view/OpenGroups.h"
#include "core/lenses/report/Report.h"

namespace fxlens {

/// One difference, as a node of the merged graph.
struct Step {
    enum class Kind : std::uint8_t { Added, Removed, Changed };

    Kind kind = Kind::Added;
    NodeId node;
    std::string aspects; ///< Of a change: `shape, dtype`.
    std::string text;    ///< Of a change, with the values before and after.
};

/// `added`, `removed`, `changed`
[[nodiscard]] std::string_view stepName(Step::Kind kind);
[[nodiscard]] Hue stepHue(Step::Kind kind);

/// Graph B with the nodes that were removed from graph A put back, for drawing. It is no program, so lenses have
/// nothing true to say about it. A removed node whose name B uses for another is called `NAME (A)`.
struct MergedGraph {
    /// Near-linear. Throws Cancelled when stopped.
    MergedGraph(const Graph& a, const Graph& b, const Diff& diff, bool grouped, const std::stop_token& stop = {});

    /// Groups stack only if they have the same differences, or none.
    std::shared_ptr<const GraphModel> model;
    std::vector<Step> steps; ///< In the order of the merged graph.

    /// Marks for the steps and for the edges that only one graph has.
    std::shared_ptr<const Report> report;

    /// The groups around the steps, from the first on and for as long as the picture stays small.
    [[nodiscard]] OpenGroups groupsToOpen() const;
};

} // namespace fxlens
