#include "core/layout/engine/layered/Phases.h"

#include "core/base/Error.h"
#include "core/layout/engine/layered/Tally.h"

#include <algorithm>
#include <array>

namespace fxlens::layered {
namespace {

/// Lists the blocks as a depth-first search meets them, going up from the last block or down from the first.
/// Arguments come out in order, and most graphs made of nested forks and joins come out without a crossing.
BlockOrder searchOrder(const Blocks& blocks, bool upward)
{
    const std::size_t count = blocks.blocks.size();
    BlockOrder order;
    Column<BlockId, bool> seen(count);
    std::vector<BlockId> stack;
    for (std::size_t index = 0; index < count; ++index) {
        stack.emplace_back(upward ? count - 1 - index : index);
        while (!stack.empty()) {
            const BlockId block = stack.back();
            stack.pop_back();
            if (seen[block])
                continue;
            seen[block] = true;
            order.push_back(block);
            const auto joins = upward ? blocks.above[block] : blocks.below[block];
            for (auto join = joins.rbegin(); join != joins.rend(); ++join)
                stack.push_back(upward ? blocks.joins[*join].upper : blocks.joins[*join].lower);
        }
    }
    return order;
}

/// Takes the long hauls out of `order` and nests them on its two sides, each where it crosses fewer of those that
/// start above it. In a joint graph this parts the saved activations from the gradients.
BlockOrder withLongHaulsOutside(const Blocks& blocks, BlockOrder order)
{
    std::erase_if(order, [&](BlockId block) { return blocks.blocks[block].longHaul; });
    std::array<BlockOrder, 2> sides;
    std::array bottoms{Tally(blocks.rankCount()), Tally(blocks.rankCount())};
    for (const BlockId id : blocks.blocks.ids()) {
        const Blocks::Block& block = blocks.blocks[id];
        if (!block.longHaul)
            continue;
        const auto crossed = [&](const Tally& ends) { return ends.before(block.bottom) - ends.before(block.top); };
        const std::size_t side = crossed(bottoms[0]) < crossed(bottoms[1]) ? 0 : 1;
        sides[side].push_back(id);
        bottoms[side].add(block.bottom, 1);
    }
    for (BlockOrder& side : sides)
        std::ranges::stable_sort(side, std::greater(), [&](BlockId block) { return blocks.blocks[block].bottom; });
    order.insert(order.begin(), sides[0].begin(), sides[0].end());
    order.insert(order.end(), sides[1].rbegin(), sides[1].rend());
    return order;
}

/// Sifts the most promising of a few quick orders, and the others too while the graph is small and the budget lasts.
BlockOrder orderCore(const Blocks& core, std::int64_t budget, const std::stop_token& stop)
{
    constexpr std::size_t Small = 2500;
    struct Candidate {
        BlockOrder order;
        std::int64_t crossings = 0;
    };
    std::vector<Candidate> candidates;
    const auto add = [&](BlockOrder order) {
        throwIfStopped(stop);
        const std::int64_t crossings = countCrossings(core, order);
        candidates.push_back({std::move(order), crossings});
    };
    add(searchOrder(core, true));
    if (candidates.front().crossings == 0)
        return std::move(candidates.front().order);
    add(searchOrder(core, false));
    if (std::ranges::any_of(core.blocks, &Blocks::Block::longHaul))
        add(withLongHaulsOutside(core, candidates.front().order));

    std::ranges::stable_sort(candidates, {}, &Candidate::crossings);
    for (auto& [order, crossings] : candidates) {
        if (crossings > 0)
            sift(core, order, Ties::Wander, budget, stop);
        crossings = countCrossings(core, order);
        if (crossings == 0 || budget <= 0 || order.size() > Small)
            break;
    }
    return std::move(std::ranges::min_element(candidates, {}, &Candidate::crossings)->order);
}

/// The work that each of the two sifting passes may do. Small graphs get less for their size, because they are laid
/// out between two frames of the screen, and the largest share one ceiling.
std::int64_t budgetFor(const Layering& layering)
{
    const std::int64_t size = std::ssize(layering.hops);
    return std::min<std::int64_t>(size * std::clamp<std::int64_t>(5 * size, 1000, 8000), 200'000'000);
}

} // namespace

Positions orderVertices(const Layering& layering, const std::stop_token& stop)
{
    const Twigs twigs = findTwigs(layering);
    const Blocks all = makeBlocks(layering, Column<VertexId, bool>(layering.vertices.size()), LongHauls::StandAlone);
    throwIfStopped(stop);
    std::int64_t budget = budgetFor(layering);
    BlockOrder order = [&] {
        const Blocks core = makeBlocks(layering, twigs.isTwig, LongHauls::Merge);
        return addTwigs(layering, twigs, core, orderCore(core, budget, stop), all);
    }();
    sift(all, order, Ties::Stay, budget, stop);

    const auto members = groupIds(all.blockOf, order.size(), [](BlockId block) { return block; });
    Positions positions(layering.vertices.size());
    std::uint32_t next = 0;
    for (const BlockId block : order) {
        for (const VertexId vertex : members[block])
            positions[vertex] = next++;
    }
    return positions;
}

} // namespace fxlens::layered
