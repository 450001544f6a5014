#pragma once

#include "core/graph/Graph.h"

namespace fxlens {

/// One graph as DOT, with modules as clusters. Attributes named `fx_*` let fxlens read names, operators, first
/// outputs and dependencies back; the graph file is the format that keeps everything.
[[nodiscard]] std::string writeDot(const Graph& graph);

} // namespace fxlens
