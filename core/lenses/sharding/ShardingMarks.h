#pragma once

#include "core/lenses/sharding/ShardingLens.h"

namespace fxlens::sharding {

/// Placements on nodes, redistributions on edges, and the collectives that folded groups count.
[[nodiscard]] Marks marksOf(const Graph& graph, const Propagation& run);

} // namespace fxlens::sharding
