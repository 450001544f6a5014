#include "core/layout/engine/layered/Blocks.h"

#include "core/layout/engine/layered/Tally.h"

#include <algorithm>
#include <cstdlib>

namespace fxlens::layered {

Blocks makeBlocks(const Layering& layering, const Column<VertexId, bool>& leftOut, LongHauls longHauls)
{
    const auto isKept = [&](HopId hop) {
        return !leftOut[layering.hops[hop].upper] && !leftOut[layering.hops[hop].lower];
    };
    const auto standsAlone = [&](VertexId vertex) {
        return longHauls == LongHauls::StandAlone && layering.vertices[vertex].isLongHaul();
    };
    Column<VertexId, bool> endsChain(layering.vertices.size());
    for (const VertexId vertex : layering.vertices.ids())
        endsChain[vertex] = standsAlone(vertex) || std::ranges::count_if(layering.below[vertex], isKept) > 1;

    Blocks result;
    result.blockOf.resize(layering.vertices.size());
    std::vector<HopId> arriving;
    for (const RankId rank : layering.ranks()) {
        for (const VertexId id : layering.starting[rank]) {
            if (leftOut[id])
                continue;
            const Layering::Vertex& vertex = layering.vertices[id];
            arriving.clear();
            std::ranges::copy_if(layering.above[id], std::back_inserter(arriving), isKept);
            if (arriving.size() == 1 && !standsAlone(id) && !endsChain[layering.hops[arriving.front()].upper]) {
                result.blockOf[id] = result.blockOf[layering.hops[arriving.front()].upper];
                result.blocks[result.blockOf[id]].bottom = vertex.bottom;
                result.blocks[result.blockOf[id]].longHaul |= vertex.isLongHaul();
                continue;
            }
            const bool isFrame = vertex.kind == Kind::Frame;
            result.blockOf[id] = result.blocks.add({vertex.top, vertex.bottom, vertex.isLongHaul(), isFrame});
            for (const HopId hopId : arriving) {
                const Layering::Hop& hop = layering.hops[hopId];
                const auto argument = static_cast<std::int32_t>(vertex.kind == Kind::Box ? hopId.index : 0);
                result.joins.add({result.blockOf[hop.upper], result.blockOf[id],
                                  static_cast<std::int32_t>(hop.upperOffset),
                                  isFrame ? static_cast<std::int32_t>(hop.lowerOffset) : argument});
            }
        }
        result.firstJoin.push_back(static_cast<std::uint32_t>(result.joins.size()));
    }
    result.firstJoin.push_back(result.firstJoin.back());

    result.above = groupIds(result.joins, result.blocks.size(), [](const auto& join) { return join.lower; });
    result.below = groupIds(result.joins, result.blocks.size(), [](const auto& join) { return join.upper; });
    for (const BlockId block : result.blocks.ids()) {
        std::ranges::sort(result.above[block], {},
                          [&](JoinId id) { return std::pair(result.joins[id].lowerSlot, id); });
        std::ranges::sort(result.below[block], {},
                          [&](JoinId id) { return std::pair(result.joins[id].upperSlot, id); });
    }
    return result;
}

Column<BlockId, std::uint32_t> placesIn(const BlockOrder& order)
{
    Column<BlockId, std::uint32_t> places(order.size());
    for (std::uint32_t place = 0; place < order.size(); ++place)
        places[order[place]] = place;
    return places;
}

std::int64_t countCrossings(const Blocks& blocks, const BlockOrder& order)
{
    const auto places = placesIn(order);
    const auto starting = groupIds(blocks.blocks, blocks.rankCount(), [](auto block) { return RankId(block.top); });
    const auto ending = groupIds(blocks.blocks, blocks.rankCount(), [](auto block) { return RankId(block.bottom); });
    Tally passing(order.size());
    Tally arrived(order.size());
    std::vector<std::pair<std::uint32_t, std::uint32_t>> ends;
    std::int64_t crossings = 0;
    for (std::uint32_t gap = 0; gap < blocks.rankCount(); ++gap) {
        for (const BlockId block : starting[RankId(gap)])
            passing.add(places[block], 1);
        for (const BlockId block : ending[RankId(gap)])
            passing.add(places[block], -1);
        ends.clear();
        for (const Blocks::Join& join : blocks.joinsIn(gap, gap + 1))
            ends.emplace_back(places[join.upper], places[join.lower]);
        std::ranges::sort(ends, std::greater());
        for (const auto& [upper, lower] : ends) {
            crossings += std::abs(passing.before(upper) - passing.before(lower)) + arrived.before(lower);
            arrived.add(lower, 1);
        }
        for (const auto& [upper, lower] : ends)
            arrived.add(lower, -1);
    }
    return crossings;
}

} // namespace fxlens::layered
