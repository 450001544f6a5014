#include "core/torch/dtensor/planner/Nesting.h"

#include <algorithm>

namespace fxlens::dtensor {

std::optional<Nesting> Nesting::of(const Mesh& mesh, PlacementSpan placements)
{
    // Going backwards, a shard's split factor is the number of pieces that later mesh dimensions make before it.
    const bool ordered = statesOrder(placements);
    Nesting nesting;
    for (std::size_t meshDim = placements.size(); meshDim-- > 0;) {
        Placement placement = placements[meshDim];
        int depth = 0;
        if (ordered && placement.isStrided()) {
            for (std::int64_t pieces = 1; pieces != placement.splitFactor; ++depth) {
                const int outer = nesting.cutter(placement.dim, depth);
                if (outer < 0)
                    return std::nullopt;
                pieces *= mesh.sizes[outer];
            }
            placement = Placement::shard(placement.dim);
        }
        for (std::size_t later = meshDim + 1; placement.isSharded() && later < placements.size(); ++later) {
            if (nesting.placements[later].shards(placement.dim) && nesting.depths[later] >= depth)
                ++nesting.depths[later];
        }
        nesting.placements[meshDim] = placement;
        nesting.depths[meshDim] = static_cast<std::uint8_t>(depth);
    }
    return nesting;
}

int Nesting::cuts(int dim) const
{
    return static_cast<int>(std::ranges::count_if(placements, [&](const Placement& at) { return at.shards(dim); }));
}

int Nesting::cutter(int dim, int depth) const
{
    for (int meshDim = 0; meshDim < std::ssize(placements); ++meshDim) {
        if (placements[meshDim].shards(dim) && depths[meshDim] == depth)
            return meshDim;
    }
    return -1;
}

void Nesting::set(int meshDim, const Placement& placement)
{
    placements[meshDim] = placement;
    depths[meshDim] = static_cast<std::uint8_t>(placement.isSharded() ? cuts(placement.dim) - 1 : 0);
}

bool hasStrided(PlacementSpan placements)
{
    return std::ranges::any_of(placements, &Placement::isStrided);
}

bool statesOrder(PlacementSpan placements)
{
    return std::ranges::any_of(placements, [](const Placement& placement) {
        return placement.isStrided() && placement.origin != Placement::Origin::View;
    });
}

} // namespace fxlens::dtensor
