#pragma once

#include "MergedGraph.h"

namespace fxlens {

/// `rewired` are the edges that only B has, between nodes that both graphs have.
[[nodiscard]] Marks marksOf(const GraphModel& model, std::span<const Step> steps, std::span<const Edge> rewired);

} // namespace fxlens
