#pragma once

#include "core/torch/dtensor/Redistribution.h"

#include <limits>

namespace fxlens::dtensor {

constexpr double Infinite = std::numeric_limits<double>::infinity();

/// The GiB on each rank of a tensor with `bytes` in all, if its shards were even.
[[nodiscard]] double localGibibytes(std::int64_t bytes, const Mesh& mesh, PlacementSpan placements);

/// DTensor's estimate for one step, in microseconds. `gibibytes` is the local size before the step, and is updated.
/// DTensor prices no step to or from a strided shard, so those are free.
[[nodiscard]] double stepCost(const Mesh& mesh, const Step& step, double& gibibytes);

/// Whether the order of reducing matters, which DTensor does not allow. Sums go with averages.
[[nodiscard]] bool mixesPartials(PlacementSpan placements);

} // namespace fxlens::dtensor
