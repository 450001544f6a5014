#pragma once

#include "core/torch/dtensor/Mesh.h"

#include <array>

namespace fxlens::dtensor {

/// Placements, with the order in which mesh dimensions cut a tensor dimension that they share.
struct Nesting {
    std::array<Placement, Mesh::MaxDimensions> placements{};
    /// For each shard, how many others cut its tensor dimension first.
    std::array<std::uint8_t, Mesh::MaxDimensions> depths{};

    /// Earlier mesh dimensions cut first, unless strided shards state another order; those become plain shards.
    /// Nullopt if their split factors fit no order.
    [[nodiscard]] static std::optional<Nesting> of(const Mesh& mesh, PlacementSpan placements);

    /// How many mesh dimensions cut tensor dimension `dim`.
    [[nodiscard]] int cuts(int dim) const;
    /// The mesh dimension that cuts it with this depth, or -1.
    [[nodiscard]] int cutter(int dim, int depth) const;
    /// Changes a placement that is no shard or the innermost one. A new shard is the innermost.
    void set(int meshDim, const Placement& placement);

    bool operator==(const Nesting&) const = default;
};

[[nodiscard]] bool hasStrided(PlacementSpan placements);
/// Whether they have a strided shard that stands for an order of nested shards, as FSDP's over tensor parallelism.
[[nodiscard]] bool statesOrder(PlacementSpan placements);

} // namespace fxlens::dtensor
