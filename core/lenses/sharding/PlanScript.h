#pragma once

#include "core/settings/ShardingSettings.h"

namespace fxlens {

struct ShardingResult;

/// Python, with its imports, that defines `shard_model` and `shard_input`. Empty without a plan. `result` is the
/// plan's on a graph, or null. All text from the plan is in string literals. Throws Error if the plan is not valid.
[[nodiscard]] std::string planScript(const ShardingPlan& plan, const ShardingResult* result);

} // namespace fxlens
