#pragma once

#include "core/graph/Graph.h"

namespace fxlens {

/// Gives placements to whatever a pattern matches.
struct PlacementRule {
    std::string pattern;                 ///< A glob over node names and parameter paths, or `MODULE:input|output`.
    std::vector<std::string> placements; ///< One for each mesh dimension: `R`, `S(0)`, `P(sum)`, `_S(0, 2)`.
    bool operator==(const PlacementRule&) const = default;
};

/// How one of the user's own operators shards.
struct OperatorRule {
    std::string target;
    std::string equation; ///< Like an einsum: `mk,kn->mn`.
    bool operator==(const OperatorRule&) const = default;
};

/// A way to spread a graph over devices. Without a mesh there is no plan.
struct ShardingPlan {
    std::vector<MeshDimension> mesh;
    std::vector<PlacementRule> placements; ///< The last match wins.
    std::vector<OperatorRule> rules;
    std::int64_t devicesPerHost = 8; ///< DTensor's costs depend on it.
    bool operator==(const ShardingPlan&) const = default;
};

/// The user's edits for the sharding lens.
struct ShardingSettings {
    ShardingPlan plan;
    std::optional<ShardingPlan> pinned; ///< To compare `plan` with.
    bool operator==(const ShardingSettings&) const = default;
};

} // namespace fxlens
