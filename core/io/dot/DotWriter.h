#pragma once

#include "core/graph/Graph.h"

namespace fxlens {

/// Text as a quoted DOT string that Graphviz shows as it is. Line breaks stay line breaks.
[[nodiscard]] std::string dotQuoted(std::string_view text);

/// Undoes `dotQuoted` on what cgraph read from it.
[[nodiscard]] std::string dotUnquoted(std::string_view value);

/// One graph as DOT, with modules as clusters. Attributes named `fx_*` let fxlens read names, operators, first
/// outputs and dependencies back; the graph file is the format that keeps everything.
[[nodiscard]] std::string writeDot(const Graph& graph);

} // namespace fxlens
