#pragma once

#include "core/settings/ShardingSettings.h"

#include <nlohmann/json_fwd.hpp>

namespace fxlens {

/// The `sharding` section of a workspace. It has lists where a plan file relies on the order of keys.
/// Throws Error for a plan that is not valid.
[[nodiscard]] ShardingSettings shardingFrom(const nlohmann::json& object);
/// Empty if there is no plan.
[[nodiscard]] nlohmann::ordered_json shardingJson(const ShardingSettings& settings);

} // namespace fxlens
