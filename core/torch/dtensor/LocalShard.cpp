#include "core/torch/dtensor/LocalShard.h"

#include "core/torch/dtensor/planner/Cut.h"

namespace fxlens::dtensor {
namespace {

/// The cuts that mesh dimensions make in one dimension of a tensor, each in what the one before left to a rank.
class Cuts
{
public:
    Cuts(std::int64_t size, int dim, const Mesh& mesh, PlacementSpan placements, Sizes coordinate)
        : m_size(size)
    {
        for (std::size_t meshDim = 0; meshDim < placements.size(); ++meshDim) {
            if (placements[meshDim].shards(dim))
                m_size =
                    m_cuts.emplace_back(m_size, placements[meshDim], mesh.sizes[meshDim], coordinate[meshDim]).size();
        }
    }

    [[nodiscard]] std::int64_t size() const { return m_size; }

    [[nodiscard]] Cut::Run source(std::int64_t index) const
    {
        Cut::Run run{index, m_size - index};
        for (auto cut = m_cuts.rbegin(); cut != m_cuts.rend(); ++cut) {
            const Cut::Run outer = cut->source(run.start);
            run = {outer.start, std::min(run.length, outer.length)};
        }
        return run;
    }

private:
    std::int64_t m_size;
    std::vector<Cut> m_cuts;
};

/// Whether `accepts(size, pieces)` holds at each shard, for the size of its tensor dimension and the number of pieces
/// that it and the shards before it make of that.
template <typename Accepts>
bool holdsAtEachShard(Sizes shape, const Mesh& mesh, PlacementSpan placements, Accepts accepts)
{
    for (std::size_t meshDim = 0; meshDim < placements.size(); ++meshDim) {
        const Placement& placement = placements[meshDim];
        if (!placement.isSharded())
            continue;
        const std::int64_t shards = shardCount(mesh, placements.first(meshDim + 1), placement.dim);
        std::int64_t pieces = 0;
        if (placement.dim >= std::ssize(shape) || __builtin_mul_overflow(shards, placement.splitFactor, &pieces) ||
            !accepts(shape[placement.dim], pieces))
            return false;
    }
    return true;
}

} // namespace

LocalShard localShard(Sizes shape, const Mesh& mesh, PlacementSpan placements, std::int64_t rank)
{
    const Shape coordinate = mesh.coordinate(rank);
    LocalShard shard;
    for (int dim = 0; dim < std::ssize(shape); ++dim) {
        const Cuts cuts(shape[dim], dim, mesh, placements, coordinate);
        shard.shape.push_back(cuts.size());
        shard.offset.push_back(cuts.size() == 0 ? shape[dim] : cuts.source(0).start);
    }
    return shard;
}

std::vector<IndexRange> localRanges(Sizes shape, const Mesh& mesh, PlacementSpan placements, std::int64_t rank, int dim,
                                    std::size_t limit)
{
    const Cuts cuts(shape[dim], dim, mesh, placements, mesh.coordinate(rank));
    std::vector<IndexRange> ranges;
    for (std::int64_t index = 0; index < cuts.size();) {
        const Cut::Run run = cuts.source(index);
        if (!ranges.empty() && ranges.back().end == run.start)
            ranges.back().end += run.length;
        else if (ranges.size() < limit)
            ranges.push_back({run.start, run.start + run.length});
        else
            break;
        index += run.length;
    }
    return ranges;
}

bool isShardable(Sizes shape, const Mesh& mesh, PlacementSpan placements)
{
    return holdsAtEachShard(shape, mesh, placements, [](auto size, auto pieces) { return size >= pieces; });
}

bool isEvenlySharded(Sizes shape, const Mesh& mesh, PlacementSpan placements)
{
    return holdsAtEachShard(shape, mesh, placements, [](auto size, auto pieces) { return size % pieces == 0; });
}

std::int64_t shardCount(const Mesh& mesh, PlacementSpan placements, int dim)
{
    std::int64_t count = 1;
    for (std::size_t meshDim = 0; meshDim < placements.size(); ++meshDim)
        count *= placements[meshDim].shards(dim) ? mesh.sizes[meshDim] : 1;
    return count;
}

bool isDimSharded(PlacementSpan placements, int dim)
{
    return std::ranges::any_of(placements, [&](const Placement& placement) { return placement.shards(dim); });
}

bool isPartial(PlacementSpan placements)
{
    return std::ranges::any_of(placements, &Placement::isPartial);
}

bool isReplicated(PlacementSpan placements)
{
    return std::ranges::all_of(placements, &Placement::isReplicate);
}

} // namespace fxlens::dtensor
