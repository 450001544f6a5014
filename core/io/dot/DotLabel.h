#pragma once

#include "core/graph/GraphBuilder.h"

namespace fxlens {

/// The fields of a record label that `FxGraphDrawer` wrote.
struct DrawerLabel {
    Op op = Op::CallFunction;
    std::string target; ///< Empty for a module or a parameter.
    std::string args;   ///< As `print(graph)` writes them; empty if the label has none.
    std::string kwargs; ///< Likewise.
    Value value;
    std::optional<Frame> source;
};

/// Nullopt for a label of any other kind.
[[nodiscard]] std::optional<DrawerLabel> parseDrawerLabel(std::string_view label);

/// A label's words on one line, without escapes, a record's fields and ports, or HTML tags.
[[nodiscard]] std::string labelWords(std::string_view label, bool isRecord, bool isHtml);

} // namespace fxlens
