#include "core/torch/dtensor/planner/Planner.h"

#include "core/base/Text.h"
#include "core/torch/dtensor/LocalShard.h"
#include "core/torch/dtensor/planner/Costs.h"
#include "core/torch/dtensor/planner/Cut.h"
#include "core/torch/dtensor/planner/Failure.h"

#include <utility>

namespace fxlens::dtensor {
namespace {

/// Rank 0's shape after the cuts of the mesh dimensions in `meshDims`, a set of bits.
Shape cutShape(Sizes shape, const Mesh& mesh, const Nesting& nesting, unsigned meshDims)
{
    Shape result(shape.begin(), shape.end());
    for (std::size_t depth = 0; depth < mesh.dimensions(); ++depth) {
        for (std::size_t meshDim = 0; meshDim < mesh.dimensions(); ++meshDim) {
            const Placement& placement = nesting.placements[meshDim];
            if ((meshDims >> meshDim & 1) != 0 && placement.isSharded() && nesting.depths[meshDim] == depth)
                result[placement.dim] = Cut(result[placement.dim], placement, mesh.sizes[meshDim]).size();
        }
    }
    return result;
}

/// Takes one step on rank 0, whose block has the shape `local`. `whole` is the shape that the ranks along the step's
/// mesh dimension share out, as DTensor reckons it; padding follows from that.
std::optional<Collective> take(const Step& step, std::int64_t ranks, int elementBytes, Sizes whole, Shape& local)
{
    const Placement& from = step.from;
    const Placement& to = step.to;
    if (to.isPartial() && !from.isReplicate() && !(from.isPlainShard() && to == Placement::partial()))
        refuse(concat("DTensor cannot turn ", from.text(), " into ", to.text()));

    Shape sent = local;
    std::optional<Collective::Kind> kind;
    if (from.isPartial()) {
        kind = to.isPlainShard() ? Collective::Kind::ReduceScatter : Collective::Kind::AllReduce;
        if (to.isPlainShard())
            sent[to.dim] = ceilDivide(sent[to.dim], ranks) * ranks;
    } else if (from.isSharded()) {
        const bool exchanges = from.isPlainShard() && to.isPlainShard();
        if (!to.isPartial())
            kind = exchanges ? Collective::Kind::AllToAll : Collective::Kind::AllGather;
        if (from.isStrided() || whole[from.dim] % ranks != 0)
            sent[from.dim] = std::max(sent[from.dim], Cut(whole[from.dim], from, ranks).size());
        if (exchanges && whole[to.dim] % ranks != 0)
            sent[to.dim] = std::max(sent[to.dim], ceilDivide(whole[to.dim], ranks) * ranks);
        local[from.dim] = whole[from.dim];
    }
    if (to.isSharded())
        local[to.dim] = Cut(local[to.dim], to, ranks).size();

    if (!kind || ranks == 1)
        return std::nullopt;
    return Collective{*kind, step.meshDim, product(sent) * elementBytes};
}

} // namespace

Planner::Planner(const Mesh& mesh, Sizes shape, int elementBytes, PlacementSpan from)
    : m_mesh(mesh)
    , m_shape(shape)
    , m_elementBytes(elementBytes)
    , m_bytes(product(shape) * elementBytes)
    , m_from(from)
{
}

double Planner::cost(PlacementSpan to, bool onlyFree)
{
    m_steps.clear();
    if (!isReplicated(m_from) && !statesOrder(m_from) && !statesOrder(to) &&
        findSteps(to, onlyFree ? 0 : Infinite) == Route::TooDear)
        return Infinite;
    return costOfSteps(to);
}

double Planner::leastCost(int meshDim, const Placement& to, bool amongStrided) const
{
    const Placement& from = m_from[meshDim];
    if (from == to || from.isReplicate() || from.isStrided())
        return 0;
    // A search may go by way of R, and its free steps may make the tensor seem as small as it likes.
    if (to.isPartial() && (!amongStrided || (from.isPlainShard() && to == Placement::partial())))
        return Infinite;
    double gibibytes = amongStrided ? 0 : localGibibytes(m_bytes / m_mesh.rankCount(), m_mesh, {});
    return stepCost(m_mesh, {meshDim, Placement::partial(), Placement::shard(0)}, gibibytes);
}

Redistribution Planner::plan(PlacementSpan to)
{
    if (mixesPartials(m_from) || mixesPartials(to))
        refuse("DTensor cannot move a value that is partial in two different ways");
    const bool searched = findSteps(to, Infinite) == Route::Searched;
    return {.steps = m_steps, .collectives = collectivesOfSteps(searched), .cost = costOfSteps(to)};
}

Planner::Route Planner::findSteps(PlacementSpan to, double limit)
{
    m_steps.clear();
    if (std::ranges::equal(m_from, to))
        return Route::Greedy;
    if (hasStrided(m_from) || hasStrided(to)) {
        const auto source = Nesting::of(m_mesh, m_from);
        const auto target = Nesting::of(m_mesh, to);
        if (source && target) {
            if (!m_search)
                m_search = std::make_unique<PathSearch>(m_mesh, static_cast<int>(m_shape.size()), m_bytes, *source);
            auto steps = m_search->stepsTo(*target, limit);
            if (!steps)
                return Route::TooDear;
            m_steps = std::move(*steps);
            return Route::Searched;
        }
    }
    findGreedySteps(to);
    return Route::Greedy;
}

void Planner::findGreedySteps(PlacementSpan to)
{
    const int meshDims = static_cast<int>(m_from.size());
    std::array<Placement, Mesh::MaxDimensions> now{};
    std::ranges::copy(m_from, now.begin());
    const auto change = [&](int meshDim, const Placement& placement) {
        if (now[meshDim] != placement)
            m_steps.push_back({meshDim, std::exchange(now[meshDim], placement), placement});
    };

    // Inner cuts are undone first. A shard must wait for the way back if the cuts around it are still to change.
    const bool isSplit = localGibibytes(1, m_mesh, m_from) < localGibibytes(1, m_mesh, {});
    for (int meshDim = meshDims - 1; isSplit && meshDim >= 0; --meshDim) {
        const Placement& target = to[meshDim];
        bool mustWait = false;
        for (int outer = 0; target.isPlainShard() && outer < meshDim; ++outer)
            mustWait |= (now[outer] == target) != (to[outer] == target);
        change(meshDim, mustWait ? Placement::replicate() : target);
    }
    for (int meshDim = 0; meshDim < meshDims; ++meshDim)
        change(meshDim, to[meshDim]);
}

double Planner::costOfSteps(PlacementSpan to) const
{
    if (isReplicated(m_from) || std::ranges::equal(m_from, to))
        return 0;
    if (statesOrder(m_from) || statesOrder(to))
        return Infinite;
    double gibibytes = localGibibytes(m_bytes, m_mesh, m_from);
    double cost = 0;
    for (const Step& step : m_steps)
        cost += stepCost(m_mesh, step, gibibytes);
    return cost;
}

std::vector<Collective> Planner::collectivesOfSteps(bool searched) const
{
    Nesting nesting;
    for (std::size_t meshDim = 0; meshDim < m_from.size(); ++meshDim)
        nesting.set(static_cast<int>(meshDim), m_from[meshDim]);
    if (searched)
        nesting = *Nesting::of(m_mesh, m_from);

    Shape local = localShard(m_shape, m_mesh, m_from, 0).shape;
    std::vector<Collective> collectives;
    for (const Step& step : m_steps) {
        // A search follows the tensor as it changes. Without one, only the source's outer cuts count.
        const unsigned bit = 1U << step.meshDim;
        const Shape whole = cutShape(m_shape, m_mesh, nesting, searched ? ~bit : bit - 1);
        if (const auto collective = take(step, m_mesh.sizes[step.meshDim], m_elementBytes, whole, local))
            collectives.push_back(*collective);
        if (searched)
            nesting.set(step.meshDim, step.to);
    }
    return collectives;
}

} // namespace fxlens::dtensor
