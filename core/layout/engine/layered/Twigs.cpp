#include "core/layout/engine/layered/Phases.h"

#include <algorithm>

namespace fxlens::layered {
namespace {

VertexId otherEnd(const Layering::Hop& hop, VertexId vertex)
{
    return hop.upper == vertex ? hop.lower : hop.upper;
}

} // namespace

Twigs findTwigs(const Layering& layering)
{
    const std::size_t count = layering.vertices.size();
    Twigs twigs{Column<VertexId, bool>(count), Column<VertexId, HopId>(count)};
    Column<VertexId, std::uint32_t> degree(count);
    std::vector<VertexId> leaves;
    for (const VertexId vertex : layering.vertices.ids()) {
        degree[vertex] = layering.above[vertex].size() + layering.below[vertex].size();
        if (degree[vertex] == 1)
            leaves.push_back(vertex);
    }
    for (std::size_t at = 0; at < leaves.size(); ++at) {
        const VertexId leaf = leaves[at];
        for (const auto hops : {layering.above[leaf], layering.below[leaf]}) {
            for (const HopId hop : hops) {
                const VertexId host = otherEnd(layering.hops[hop], leaf);
                if (twigs.isTwig[host])
                    continue;
                twigs.isTwig[leaf] = true;
                twigs.stem[leaf] = hop;
                if (--degree[host] == 1)
                    leaves.push_back(host);
            }
        }
    }
    return twigs;
}

BlockOrder addTwigs(const Layering& layering, const Twigs& twigs, const Blocks& core, const BlockOrder& coreOrder,
                    const Blocks& all)
{
    // Whatever is in the core of one block stays in one column, with its twigs to the left and right.
    std::vector<std::pair<BlockId, VertexId>> entries;
    for (const VertexId vertex : layering.starting.items()) {
        if (!twigs.isTwig[vertex])
            entries.emplace_back(core.blockOf[vertex], vertex);
    }
    const Rows<BlockId, VertexId> chains(coreOrder.size(), entries);

    struct Task {
        VertexId vertex;
        bool expanded = false;
    };
    BlockOrder order;
    Column<BlockId, bool> listed(all.blocks.size());
    std::vector<Task> stack;
    std::vector<Task> left;
    std::vector<Task> right;
    // Twigs that come before the first other hop of a vertex go to its left, which keeps arguments in order.
    const auto expand = [&](std::span<const VertexId> chain) {
        left.clear();
        right.clear();
        for (const VertexId vertex : chain) {
            for (const auto hops : {layering.above[vertex], layering.below[vertex]}) {
                const auto isStem = [&](HopId hop) { return twigs.stem[otherEnd(layering.hops[hop], vertex)] == hop; };
                const auto firstOther = std::ranges::find_if_not(hops, isStem);
                for (auto hop = hops.begin(); hop != hops.end(); ++hop) {
                    if (isStem(*hop))
                        (hop < firstOther && firstOther != hops.end() ? left : right)
                            .push_back({otherEnd(layering.hops[*hop], vertex)});
                }
            }
        }
        stack.insert(stack.end(), right.rbegin(), right.rend());
        for (const VertexId vertex : chain)
            stack.push_back({vertex, true});
        stack.insert(stack.end(), left.rbegin(), left.rend());
    };
    for (const BlockId block : coreOrder) {
        expand(chains[block]);
        while (!stack.empty()) {
            const Task task = stack.back();
            stack.pop_back();
            if (!task.expanded) {
                expand({&task.vertex, 1});
            } else if (!listed[all.blockOf[task.vertex]]) {
                listed[all.blockOf[task.vertex]] = true;
                order.push_back(all.blockOf[task.vertex]);
            }
        }
    }
    return order;
}

} // namespace fxlens::layered
