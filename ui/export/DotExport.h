#pragma once

#include "ui/export/Sheet.h"

namespace fxlens {

/// A sheet as DOT, for Graphviz to lay out anew: open groups are clusters, marks are colours and labels, and notes are
/// nodes. The title, the legend and the findings are the graph's own label.
[[nodiscard]] std::string sheetAsDot(const Sheet& sheet);

} // namespace fxlens
