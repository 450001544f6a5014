#pragma once

#include "core/graph/Document.h"

#include <array>

namespace fxlens {

/// The graph of `other` to compare graph `index` of `document` with: the one of the same name, stage and compile id,
/// or else the largest. It is on `rank` if that is given, and else on the same rank if there is one.
/// Throws Error if no graph is on `rank`.
[[nodiscard]] std::size_t counterpartOf(const Document& document, std::size_t index, const Document& other,
                                        std::optional<std::int64_t> rank = {});

/// The indices of two graphs, followed by those of the graphs nested in them that stand for each other, depth first.
[[nodiscard]] std::vector<std::array<std::size_t, 2>> withNestedGraphs(const Document& a, const Document& b,
                                                                       std::array<std::size_t, 2> outermost);

/// Short names that tell two graphs apart: their files, their titles, or both.
[[nodiscard]] std::array<std::string, 2> namesApart(const GraphInfo& a, const GraphInfo& b);

} // namespace fxlens
