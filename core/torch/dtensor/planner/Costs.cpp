#include "core/torch/dtensor/planner/Costs.h"

namespace fxlens::dtensor {
namespace {

// Rounding decides between candidates of equal cost, so the arithmetic here keeps DTensor's order.

/// The time for `rounds` trips around the ring of ranks along a mesh dimension.
double ringCost(const Mesh& mesh, int meshDim, double gibibytes, int rounds)
{
    std::int64_t span = 1;
    for (std::size_t inner = meshDim; inner < mesh.dimensions(); ++inner)
        span *= mesh.sizes[inner];
    const bool leavesHost = span > mesh.devicesPerHost;
    const double bandwidth = leavesHost ? 87.7 * 0.22 : 87.7;
    const double hopLatency = leavesHost ? 2.7 : 0.6;

    const auto ranks = static_cast<double>(mesh.sizes[meshDim]);
    const double hops = rounds * (ranks - 1);
    return (6.6 + hops * hopLatency) + gibibytes * hops / ranks / bandwidth * 1e6;
}

} // namespace

double localGibibytes(std::int64_t bytes, const Mesh& mesh, PlacementSpan placements)
{
    std::int64_t shards = 1;
    for (std::size_t meshDim = 0; meshDim < placements.size(); ++meshDim)
        shards *= placements[meshDim].isSharded() ? mesh.sizes[meshDim] : 1;
    return static_cast<double>(bytes) / static_cast<double>(shards) / (1 << 30);
}

double stepCost(const Mesh& mesh, const Step& step, double& gibibytes)
{
    if (step.from == step.to || step.from.isStrided() || step.to.isStrided())
        return 0;
    if (step.to.isPartial())
        return step.from.isReplicate() ? 0 : Infinite;

    const auto ranks = static_cast<double>(mesh.sizes[step.meshDim]);
    if (step.to.isReplicate() && step.from.isPartial())
        return ringCost(mesh, step.meshDim, gibibytes, 2);
    if (step.to.isReplicate()) {
        gibibytes *= ranks;
        return ringCost(mesh, step.meshDim, gibibytes, 1);
    }
    if (step.from.isPlainShard())
        return ringCost(mesh, step.meshDim, gibibytes, 1) + 1;
    const double cost = step.from.isPartial() ? ringCost(mesh, step.meshDim, gibibytes, 1) : 0;
    gibibytes /= ranks;
    return cost;
}

bool mixesPartials(PlacementSpan placements)
{
    const auto isLinear = [](const Placement& placement) { return placement.reduction <= Reduction::Avg; };
    const Placement* first = nullptr;
    for (const Placement& placement : placements) {
        if (!placement.isPartial())
            continue;
        if (!first)
            first = &placement;
        if (placement != *first && !(placement.origin == first->origin && isLinear(placement) && isLinear(*first)))
            return true;
    }
    return false;
}

} // namespace fxlens::dtensor
