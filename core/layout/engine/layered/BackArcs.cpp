#include "core/layout/engine/layered/Phases.h"

#include <algorithm>

namespace fxlens::layered {
namespace {

/// Searches depth first from each of `roots` in turn. `next(arc)` is the vertex that an arc leads to, or none to
/// skip it. Calls `finish(vertex, root)` in postorder.
template <typename Roots, typename Next, typename Finish>
void search(const Rows<VertexId, ArcId>& arcs, const Roots& roots, Next next, Finish finish)
{
    Column<VertexId, bool> seen(arcs.rowCount());
    std::vector<std::pair<VertexId, std::uint32_t>> stack;
    const auto visit = [&](VertexId vertex) {
        if (vertex.valid() && !seen[vertex]) {
            seen[vertex] = true;
            stack.emplace_back(vertex, 0);
        }
    };
    for (const VertexId root : roots) {
        visit(root);
        while (!stack.empty()) {
            auto& [vertex, done] = stack.back();
            if (done < arcs[vertex].size()) {
                visit(next(arcs[vertex][done++]));
            } else {
                finish(vertex, root);
                stack.pop_back();
            }
        }
    }
}

} // namespace

Column<ArcId, bool> findBackArcs(const FlatGraph& graph)
{
    using Arc = FlatGraph::Arc;
    Column<ArcId, bool> back(graph.arcs.size());
    if (std::ranges::all_of(graph.arcs, [](const Arc& arc) { return arc.from < arc.to; }))
        return back;
    const std::size_t count = graph.vertices.size();
    const auto leaving = groupIds(graph.arcs, count, [](const Arc& arc) { return arc.from; });
    const auto entering = groupIds(graph.arcs, count, [](const Arc& arc) { return arc.to; });

    // Strongly connected components, after Kosaraju.
    std::vector<VertexId> finished;
    search(
        leaving, graph.vertices.ids(), [&](ArcId arc) { return graph.arcs[arc].to; },
        [&](VertexId vertex, VertexId) { finished.push_back(vertex); });
    std::ranges::reverse(finished);
    Column<VertexId, VertexId> component(count);
    search(
        entering, finished, [&](ArcId arc) { return graph.arcs[arc].from; },
        [&](VertexId vertex, VertexId root) { component[vertex] = root; });
    const auto onCycle = [&](const Arc& arc) { return component[arc.from] == component[arc.to]; };

    // Within a component, an arc points down if its target finishes first.
    Column<VertexId, std::uint32_t> finishTime(count);
    std::uint32_t time = 0;
    search(
        leaving, graph.vertices.ids(),
        [&](ArcId id) {
            const Arc& arc = graph.arcs[id];
            return onCycle(arc) && !arc.preferBack ? arc.to : VertexId();
        },
        [&](VertexId vertex, VertexId) { finishTime[vertex] = time++; });
    for (const ArcId id : graph.arcs.ids())
        back[id] = onCycle(graph.arcs[id]) && finishTime[graph.arcs[id].from] <= finishTime[graph.arcs[id].to];
    return back;
}

} // namespace fxlens::layered
