#include "core/torch/dtensor/Redistribution.h"

#include "core/base/Text.h"
#include "core/torch/dtensor/planner/Failure.h"
#include "core/torch/dtensor/planner/Planner.h"

#include <array>

namespace fxlens::dtensor {

std::string_view Collective::kindName() const
{
    constexpr std::array<std::string_view, 4> Names{"all_reduce", "all_gather", "reduce_scatter", "all_to_all"};
    return Names[static_cast<std::size_t>(kind)];
}

Redistribution redistribute(Sizes shape, int elementBytes, const Mesh& mesh, PlacementSpan from, PlacementSpan to)
{
    try {
        const auto source = normalized(from, shape.size());
        const auto target = normalized(to, shape.size());
        if (!source || !target)
            refuse("a placement shards a dimension that the tensor lacks");
        if (from.size() != mesh.dimensions() || to.size() != mesh.dimensions())
            refuse("there must be one placement for each dimension of the mesh");
        for (std::size_t meshDim = 0; meshDim < to.size(); ++meshDim) {
            const bool padsWithZeros = from[meshDim].isPlainShard() && to[meshDim] == Placement::partial();
            if (to[meshDim].isPartial() && to[meshDim] != from[meshDim] && !padsWithZeros)
                refuse(concat("redistribute cannot turn ", from[meshDim].text(), " into ", to[meshDim].text()));
        }
        return *source == *target ? Redistribution() : Planner(mesh, shape, elementBytes, *source).plan(*target);
    } catch (const Failure& failure) {
        return {failure.status, failure.reason};
    }
}

} // namespace fxlens::dtensor
