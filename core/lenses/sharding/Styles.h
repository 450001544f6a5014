#pragma once

#include "core/lenses/sharding/ShardingLens.h"

namespace fxlens::sharding {

/// The styles that can stand for the plan's patterns for weights. Styles need the model to have one mesh dimension,
/// and a pattern `M.weight` whose modules are all `nn.Linear` or all `nn.Embedding`, and all placed alike.
[[nodiscard]] std::vector<ParallelStyle> stylesOf(const ShardingPlan& plan, const ShardingResult& result,
                                                  GraphCache& cache);

} // namespace fxlens::sharding
