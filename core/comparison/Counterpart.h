#pragma once

#include "core/graph/Document.h"

#include <array>

namespace fxlens {

/// The graph of `other` to compare graph `index` of `document` with: the one of the same name, stage and compile id,
/// or else the largest. It is on `rank` if that is given, and else on the same rank if there is one.
/// Throws Error if no graph is on `rank`.
[[nodiscard]] std::size_t counterpartOf(const Document& document, std::size_t index, const Document& other,
                                        std::optional<std::int64_t> rank = {});

/// A graph of each of two documents. Without one, that document has no such graph.
using GraphPair = std::array<std::optional<std::size_t>, 2>;

/// The graphs that run in two captures, traces or logs, on the rank and in the run of `anyOf` in each: of every
/// compilation, the forward and backward graphs of the last stage that both have. Empty unless each has some. A stage
/// that runs is one of `post-grad`, `forward`, `backward` and `dynamo`.
[[nodiscard]] std::vector<GraphPair> graphsThatRun(const Document& a, const Document& b,
                                                   std::array<std::size_t, 2> anyOf);

/// Each pair, followed by the graphs nested in the two, depth first: those that stand for each other, and the others
/// alone.
[[nodiscard]] std::vector<GraphPair> withNestedGraphs(const Document& a, const Document& b,
                                                      std::span<const GraphPair> outermost);

/// Short names that tell two graphs apart: their files, their titles, or both.
[[nodiscard]] std::array<std::string, 2> namesApart(const GraphInfo& a, const GraphInfo& b);

} // namespace fxlens
