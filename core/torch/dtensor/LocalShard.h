#pragma once

#include "core/torch/dtensor/Mesh.h"

namespace fxlens::dtensor {

/// The part of a tensor that one rank holds.
struct LocalShard {
    Shape shape;
    Shape offset; ///< The first index that it holds in each dimension, or the dimension's size if it holds none.
};

/// O(dimensions of the mesh and the tensor). Shards are `ceil(size / n)` long, so the last may be short or empty, and
/// rank 0 never holds less than another rank.
[[nodiscard]] LocalShard localShard(Sizes shape, const Mesh& mesh, PlacementSpan placements, std::int64_t rank);

/// The indices from `begin` up to, but without, `end`.
struct IndexRange {
    std::int64_t begin = 0;
    std::int64_t end = 0;
    bool operator==(const IndexRange&) const = default;
};

/// The indices of dimension `dim` that a rank holds, ascending, with neighbours merged. There is at most one range
/// unless a strided shard cuts that dimension. Returns the first `limit` ranges, in time proportional to their number.
[[nodiscard]] std::vector<IndexRange> localRanges(Sizes shape, const Mesh& mesh, PlacementSpan placements,
                                                  std::int64_t rank, int dim, std::size_t limit = 4096);

/// DTensor's `is_tensor_shardable`: no dimension is smaller than its number of shards.
[[nodiscard]] bool isShardable(Sizes shape, const Mesh& mesh, PlacementSpan placements);
/// Whether every rank holds a block of the same shape.
[[nodiscard]] bool isEvenlySharded(Sizes shape, const Mesh& mesh, PlacementSpan placements);
/// The product of the mesh dimensions that shard tensor dimension `dim`.
[[nodiscard]] std::int64_t shardCount(const Mesh& mesh, PlacementSpan placements, int dim);
[[nodiscard]] bool isDimSharded(PlacementSpan placements, int dim);
[[nodiscard]] bool isPartial(PlacementSpan placements);
[[nodiscard]] bool isReplicated(PlacementSpan placements);

} // namespace fxlens::dtensor
