#pragma once

#include "core/comparison/MergedGraph.h"

namespace fxlens {

/// `rewired` are the edges that only B has, between nodes that both graphs have.
[[nodiscard]] Marks marksOf(const GraphModel& model, std::span<const Step> steps, std::span<const Edge> rewired);

/// The differences in words, as notes, for an exported picture to list.
[[nodiscard]] std::vector<Finding> findingsOf(const Graph& graph, std::span<const Step> steps);

} // namespace fxlens
