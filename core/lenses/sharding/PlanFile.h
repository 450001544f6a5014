#pragma once

#include "core/settings/ShardingSettings.h"

namespace fxlens {

/// Reads a sharding plan. One without a mesh is on `otherMesh`. Throws Error, with a line if one is to blame.
[[nodiscard]] ShardingPlan parsePlan(std::string_view text, const std::vector<MeshDimension>& otherMesh = {});
/// The same for a file, whose path the Error has too.
[[nodiscard]] ShardingPlan readPlan(const std::string& path, const std::vector<MeshDimension>& otherMesh = {});
/// The contents of a plan file, with a line for each pattern.
[[nodiscard]] std::string planText(const ShardingPlan& plan);

} // namespace fxlens
