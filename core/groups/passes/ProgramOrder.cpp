#include "core/groups/passes/ProgramOrder.h"

#include <algorithm>

namespace fxlens::grouping {

// Tarjan's algorithm, which closes a component only after all that it reaches.
Column<ItemId, std::uint32_t> rankComponents(const Rows<ItemId, ItemId>& needs)
{
    struct Visit {
        ItemId item;
        std::uint32_t nextNeed;
        std::uint32_t lowest;
    };

    constexpr std::uint32_t None = UINT32_MAX;
    Column<ItemId, std::uint32_t> ranks(needs.rowCount(), None);
    Column<ItemId, std::uint32_t> heights(needs.rowCount(), None); // Places in `open`.
    std::vector<ItemId> open;
    std::vector<Visit> path;
    std::uint32_t nextRank = 0;
    const auto enter = [&](ItemId item) {
        heights[item] = static_cast<std::uint32_t>(open.size());
        open.push_back(item);
        path.push_back({item, 0, heights[item]});
    };

    for (const ItemId start : ranks.ids()) {
        if (heights[start] == None)
            enter(start);
        while (!path.empty()) {
            Visit& visit = path.back();
            if (visit.nextNeed < needs[visit.item].size()) {
                const ItemId needed = needs[visit.item][visit.nextNeed++];
                if (heights[needed] == None)
                    enter(needed);
                else if (ranks[needed] == None)
                    visit.lowest = std::min(visit.lowest, heights[needed]);
                continue;
            }
            const Visit done = visit;
            path.pop_back();
            if (done.lowest < heights[done.item]) {
                path.back().lowest = std::min(path.back().lowest, done.lowest);
                continue;
            }
            for (; open.size() > done.lowest; open.pop_back())
                ranks[open.back()] = nextRank;
            ++nextRank;
        }
    }
    return ranks;
}

std::vector<NodeId> programOrder(const NodeFacts& facts)
{
    const Graph& graph = facts.graph();
    Rows<ItemId, ItemId> needs;
    for (const NodeId node : graph.nodes()) {
        for (const auto producers : {graph.inputs(node), graph.dependencies(node)}) {
            for (const NodeId producer : producers)
                needs.append(ItemId(producer.index));
        }
        needs.endRow();
    }

    const auto ranks = rankComponents(needs);
    std::vector<std::pair<ItemId, NodeId>> ranked;
    for (const NodeId node : graph.nodes()) {
        if (facts.role(node) == Role::Body)
            ranked.emplace_back(ItemId(ranks[ItemId(node.index)]), node);
    }
    const Rows<ItemId, NodeId> sorted(graph.nodeCount(), ranked);
    return {sorted.items().begin(), sorted.items().end()};
}

} // namespace fxlens::grouping
