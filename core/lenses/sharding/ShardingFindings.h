#pragma once

#include "core/lenses/sharding/ShardingLens.h"

namespace fxlens::sharding {

/// What is wrong or wasteful, the worst first. What repeats in every layer is one finding. Without a plan, what the
/// file itself chose gets notes only.
[[nodiscard]] std::vector<Finding> findingsOf(const LensInput& input, const Propagation& run);

} // namespace fxlens::sharding
