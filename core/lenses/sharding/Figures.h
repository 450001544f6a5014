#pragma once

#include "core/lenses/sharding/ShardingLens.h"

namespace fxlens::sharding {

/// Sums the collectives up, and finds rank 0's peak with the memory lens's storages and lifetimes: each storage shrinks
/// to its shard, and each redistribution adds the tensor that it makes. Linear time.
[[nodiscard]] PlanFigures figuresOf(const LensInput& input, const Propagation& run);

/// The name of a collective's mesh dimension, or `group 0`. Empty if neither is known.
[[nodiscard]] std::string groupOf(const Traffic& traffic, std::span<const MeshDimension> mesh);

} // namespace fxlens::sharding
