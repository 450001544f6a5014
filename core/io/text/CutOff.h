#pragma once

#include "core/graph/Document.h"
#include "core/graph/GraphBuilder.h"

namespace fxlens {

/// How many lines ahead a reader looks for the rest of a graph that other output has interrupted.
constexpr std::size_t StrayLineReach = 8;

/// For a printed graph whose text ends on `line`, before its output. Marks the graph as partial.
[[nodiscard]] Notice cutOffNotice(GraphBuilder& builder, std::size_t line);

/// For a text that ends on `line`, where a graph has begun and has no node yet.
[[nodiscard]] Notice cutOffAtStartNotice(std::size_t line);

/// Notes other output that was printed into the middle of a graph.
void addStrayLine(std::vector<Notice>& notices, std::size_t line);

/// Whether `result`, with which a text ends, may be what is left of a longer name: `add` of a later `add_1`.
[[nodiscard]] bool mayBeCutName(const Graph& graph, Argument result);

} // namespace fxlens
