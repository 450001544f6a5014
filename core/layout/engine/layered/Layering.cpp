#include "core/layout/engine/layered/Layering.h"

#include <algorithm>
#include <climits>

namespace fxlens::layered {
namespace {

/// Adds the graph's own vertices, with ranks that count from 0 and leave room for turns. Returns the rank count.
std::size_t addVertices(Layering& layering, const FlatGraph& graph, const Column<ArcId, bool>& back,
                        const Column<VertexId, int>& ranks)
{
    int first = INT_MAX;
    int last = INT_MIN;
    for (const VertexId vertex : graph.vertices.ids()) {
        if (isSolid(graph.vertices[vertex].kind)) {
            first = std::min(first, ranks[vertex]);
            last = std::max(last, ranks[vertex]);
        }
    }
    for (const ArcId arc : graph.arcs.ids()) {
        if (back[arc]) {
            first = std::min(first, ranks[graph.arcs[arc].to] - 1);
            last = std::max(last, ranks[graph.arcs[arc].from] + 1);
        }
    }
    const auto has = [&](Kind kind) {
        return std::ranges::find(graph.vertices, kind, &FlatGraph::Vertex::kind) != graph.vertices.end();
    };
    first -= has(Kind::Entry) ? 1 : 0;
    last += has(Kind::Exit) ? 1 : 0;
    for (const VertexId id : graph.vertices.ids()) {
        const auto [size, kind] = graph.vertices[id];
        const int rank = kind == Kind::Entry ? first : kind == Kind::Exit ? last : ranks[id];
        const auto index = static_cast<std::uint32_t>(rank - first);
        layering.vertices.add({size.width, index, index, kind});
    }
    return static_cast<std::size_t>(last - first) + 1;
}

void addHops(Layering& layering, const FlatGraph::Arc& arc, bool back)
{
    const std::uint32_t from = layering.vertices[arc.from].top;
    const std::uint32_t to = layering.vertices[arc.to].top;
    const HopId first(layering.hops.size());
    if (back) {
        const VertexId lowerTurn = layering.vertices.add({0, from + 1, from + 1, Kind::Turn});
        const VertexId segment = layering.vertices.add({0, to, from, Kind::Segment});
        const VertexId upperTurn = layering.vertices.add({0, to - 1, to - 1, Kind::Turn});
        layering.hops.add({arc.from, lowerTurn, arc.fromOffset, 0});
        layering.hops.add({segment, lowerTurn});
        layering.hops.add({upperTurn, segment});
        layering.hops.add({upperTurn, arc.to, 0, arc.toOffset});
    } else if (to > from + 1) {
        const VertexId segment = layering.vertices.add({0, from + 1, to - 1, Kind::Segment});
        layering.hops.add({arc.from, segment, arc.fromOffset, 0});
        layering.hops.add({segment, arc.to, 0, arc.toOffset});
    } else {
        layering.hops.add({arc.from, arc.to, arc.fromOffset, arc.toOffset});
    }
    layering.paths.add({first, HopId(layering.hops.size() - 1)});
}

} // namespace

Layering makeLayering(const FlatGraph& graph, const Column<ArcId, bool>& back, const Column<VertexId, int>& ranks)
{
    Layering layering;
    const std::size_t rankCount = addVertices(layering, graph, back, ranks);
    for (const ArcId arc : graph.arcs.ids())
        addHops(layering, graph.arcs[arc], back[arc]);
    const std::size_t count = layering.vertices.size();
    layering.above = groupIds(layering.hops, count, [](const auto& hop) { return hop.lower; });
    layering.below = groupIds(layering.hops, count, [](const auto& hop) { return hop.upper; });
    layering.starting = groupIds(layering.vertices, rankCount, [](const auto& vertex) { return RankId(vertex.top); });
    layering.ending = groupIds(layering.vertices, rankCount, [](const auto& vertex) { return RankId(vertex.bottom); });
    return layering;
}

} // namespace fxlens::layered
