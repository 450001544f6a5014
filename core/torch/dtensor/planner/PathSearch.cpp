#include "core/torch/dtensor/planner/PathSearch.h"

#include "core/torch/dtensor/planner/Costs.h"
#include "core/torch/dtensor/planner/Failure.h"

#include <algorithm>
#include <utility>

namespace fxlens::dtensor {
namespace {

constexpr std::size_t MaxExpansions = 12'000;
/// A key has 7 bits for the placement on each mesh dimension, and 3 for its depth.
constexpr std::uint64_t MaxPlacements = 128;
constexpr unsigned DigitBits = 10;
constexpr std::string_view TooLarge = "there are too many ways to move a strided shard";

bool addNew(Placements& list, const Placement& placement)
{
    const bool isNew = std::ranges::find(list, placement) == list.end();
    if (isNew)
        list.push_back(placement);
    return isNew;
}

} // namespace

PathSearch::PathSearch(const Mesh& mesh, int tensorDims, std::int64_t bytes, const Nesting& source)
    : m_mesh(mesh)
    , m_tensorDims(tensorDims)
    , m_bytes(bytes)
    , m_source(source)
{
    for (const Placement& placement : source.placements) {
        if (placement.isPartial())
            addNew(m_partials, placement);
    }
}

std::optional<std::vector<Step>> PathSearch::stepsTo(const Nesting& target, double limit)
{
    if (admit(target) || m_states.empty())
        restart();

    const std::uint64_t key = keyOf(target);
    auto found = m_statesByKey.find(key);
    for (; found == m_statesByKey.end() || !m_states[found->second].settled; found = m_statesByKey.find(key)) {
        if (m_queue.empty())
            refuse("no sequence of steps leads to these placements");
        if (m_queue.top().cost > limit)
            return std::nullopt;
        const std::size_t next = m_queue.top().state;
        m_queue.pop();
        if (!std::exchange(m_states[next].settled, true))
            expand(next);
    }

    std::vector<Step> steps;
    for (std::size_t at = found->second; at != 0; at = m_states[at].previous) {
        const State& state = m_states[at];
        const int dim = state.changedDim;
        steps.push_back({dim, m_states[state.previous].nesting.placements[dim], state.nesting.placements[dim]});
    }
    std::ranges::reverse(steps);
    return steps;
}

bool PathSearch::admit(const Nesting& target)
{
    bool changed = false;
    unsigned shardToSum = 0;
    for (std::size_t meshDim = 0; meshDim < m_mesh.dimensions(); ++meshDim) {
        const Placement& placement = target.placements[meshDim];
        if (placement.isPartial() || placement.isStrided())
            changed |= addNew(placement.isPartial() ? m_partials : m_strided, placement);
        if (placement == Placement::partial() && m_source.placements[meshDim].isPlainShard())
            shardToSum |= 1U << meshDim;
    }
    return std::exchange(m_shardToSum, shardToSum) != shardToSum || changed;
}

void PathSearch::restart()
{
    m_states = {{m_source, keyOf(m_source)}};
    m_statesByKey = {{m_states[0].key, 0}};
    m_queue = {};
    m_queue.push({});
}

void PathSearch::expand(std::size_t state)
{
    using Kind = Placement::Kind;
    if (++m_expansions > MaxExpansions)
        giveUp(TooLarge);
    const Nesting nesting = m_states[state].nesting;
    const double gibibytes =
        localGibibytes(m_bytes, m_mesh, PlacementSpan(nesting.placements).first(m_mesh.dimensions()));

    // Only the innermost shard of a tensor dimension can change. The order of the moves below breaks ties.
    std::vector<int> movable;
    for (int dim = 0; dim < m_tensorDims; ++dim) {
        if (const int cuts = nesting.cuts(dim); cuts > 0)
            movable.push_back(nesting.cutter(dim, cuts - 1));
    }
    for (int meshDim = 0; meshDim < std::ssize(m_mesh.sizes); ++meshDim) {
        if (!nesting.placements[meshDim].isSharded())
            movable.push_back(meshDim);
    }
    const auto move = [&](Kind kind, PlacementSpan targets) {
        for (const int meshDim : movable) {
            for (std::size_t i = 0; nesting.placements[meshDim].kind == kind && i < targets.size(); ++i)
                reach(state, gibibytes, meshDim, targets[i]);
        }
    };

    Placements shards;
    for (int dim = 0; dim < m_tensorDims; ++dim)
        shards.push_back(Placement::shard(dim));
    const std::array replicate{Placement::replicate()};
    move(Kind::Shard, shards);
    move(Kind::Shard, replicate);
    move(Kind::Partial, replicate);
    move(Kind::Replicate, shards);
    move(Kind::Partial, shards);
    move(Kind::Replicate, m_partials);
    move(Kind::StridedShard, replicate);
    move(Kind::Replicate, m_strided);
    for (const int meshDim : movable) {
        if ((m_shardToSum >> meshDim & 1) != 0 && nesting.placements[meshDim].isPlainShard())
            reach(state, gibibytes, meshDim, Placement::partial());
    }
}

void PathSearch::reach(std::size_t from, double gibibytes, int meshDim, const Placement& placement)
{
    const State& state = m_states[from];
    const Step step{meshDim, state.nesting.placements[meshDim], placement};
    if (step.from == step.to)
        return;
    const double cost = state.cost + (placement.isPartial() ? 0 : stepCost(m_mesh, step, gibibytes));
    const int depth = placement.isSharded() ? state.nesting.cuts(placement.dim) : 0;
    const unsigned shift = meshDim * DigitBits;
    const std::uint64_t others = state.key & ~(((std::uint64_t{1} << DigitBits) - 1) << shift);
    const std::uint64_t key = others | digitOf(placement, depth) << shift;
    const auto known = m_statesByKey.find(key);
    if (known != m_statesByKey.end() && m_states[known->second].cost <= cost)
        return;

    State next{state.nesting, key, from, meshDim, cost};
    next.nesting.set(meshDim, placement);
    if (placement.isPartial() && mixesPartials(next.nesting.placements))
        return;
    const std::size_t index = m_statesByKey.try_emplace(key, m_states.size()).first->second;
    m_states.resize(std::max(m_states.size(), index + 1));
    m_states[index] = next;
    m_queue.push({cost, ++m_tickets, index});
}

std::uint64_t PathSearch::digitOf(const Placement& placement, int depth)
{
    std::uint64_t number = placement.isPlainShard() ? placement.dim + 1 : 0;
    if (placement.isPartial() || placement.isStrided()) {
        addNew(m_numbered, placement);
        number = m_tensorDims + 1 + (std::ranges::find(m_numbered, placement) - m_numbered.begin());
    }
    if (number >= MaxPlacements)
        giveUp(TooLarge);
    return depth * MaxPlacements + number;
}

std::uint64_t PathSearch::keyOf(const Nesting& nesting)
{
    std::uint64_t key = 0;
    for (std::size_t meshDim = 0; meshDim < m_mesh.dimensions(); ++meshDim)
        key |= digitOf(nesting.placements[meshDim], nesting.depths[meshDim]) << meshDim * DigitBits;
    return key;
}

} // namespace fxlens::dtensor
