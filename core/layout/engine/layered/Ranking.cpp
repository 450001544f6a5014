#include "core/layout/engine/layered/Phases.h"

#include "core/base/Error.h"

#include <algorithm>
#include <climits>

namespace fxlens::layered {
namespace {

/// Keeps a forest of tight arcs, those one rank long. A subtree with more arcs leaving downward than upward is
/// pulled down, and the reverse; if the arc to its parent does not hold it, it slides until another arc is tight
/// and hangs from that one.
class Ranker
{
public:
    Ranker(const FlatGraph& graph, const Column<ArcId, bool>& back, const std::stop_token& stop)
        : m_stop(stop)
        , m_rank(graph.vertices.size())
        , m_nodes(graph.vertices.size())
    {
        std::vector<std::pair<VertexId, Neighbour>> entries;
        entries.reserve(2 * graph.arcs.size());
        for (const ArcId id : graph.arcs.ids()) {
            const FlatGraph::Arc& arc = graph.arcs[id];
            if (arc.from == arc.to)
                continue;
            const int side = back[id] ? -1 : 1;
            entries.push_back({arc.from, {arc.to, side}});
            entries.push_back({arc.to, {arc.from, -side}});
            m_nodes[arc.from].pull += side;
            m_nodes[arc.to].pull -= side;
        }
        m_neighbours = {graph.vertices.size(), entries};
        const auto size = static_cast<std::int64_t>(entries.size());
        m_budget = 20 * size + std::min<std::int64_t>(400 * size, 30'000'000);
    }

    Column<VertexId, int> run()
    {
        rankByLongestPath();
        growForest();
        for (std::size_t limit = 16; m_budget > 0; limit *= 8) {
            while (m_budget > 0 && slideSubtrees(limit)) {
            }
            if (limit >= m_nodes.size())
                break;
        }
        return std::move(m_rank);
    }

private:
    struct Neighbour {
        VertexId vertex;
        int side = 0; ///< 1 below, -1 above.
    };

    struct Node {
        VertexId parent;
        int pull = 0; ///< Over the subtree: arcs that leave downward, less those that leave upward.
        int size = 1; ///< Of the subtree.
        std::uint32_t mark = 0;
    };

    /// As early as possible; then each vertex with more users than inputs drops to its first user.
    void rankByLongestPath()
    {
        Column<VertexId, std::uint32_t> waiting(m_nodes.size());
        std::vector<VertexId> order;
        for (const VertexId vertex : m_nodes.ids()) {
            waiting[vertex] = std::ranges::count(m_neighbours[vertex], -1, &Neighbour::side);
            if (waiting[vertex] == 0)
                order.push_back(vertex);
        }
        for (std::size_t at = 0; at < order.size(); ++at) {
            for (const auto [next, side] : m_neighbours[order[at]]) {
                if (side < 0)
                    continue;
                m_rank[next] = std::max(m_rank[next], m_rank[order[at]] + 1);
                if (--waiting[next] == 0)
                    order.push_back(next);
            }
        }
        std::ranges::reverse(order);
        for (const VertexId vertex : order) {
            if (m_nodes[vertex].pull <= 0)
                continue;
            m_rank[vertex] = INT_MAX;
            for (const auto [next, side] : m_neighbours[vertex]) {
                if (side > 0)
                    m_rank[vertex] = std::min(m_rank[vertex], m_rank[next] - 1);
            }
        }
    }

    void growForest()
    {
        ++m_mark;
        for (const VertexId root : m_nodes.ids()) {
            if (m_nodes[root].mark == m_mark)
                continue;
            collect(root, [&](VertexId vertex, const Neighbour& next) {
                return m_rank[next.vertex] - m_rank[vertex] == next.side;
            });
            for (std::size_t at = m_subtree.size(); at-- > 1;) {
                const Node& node = m_nodes[m_subtree[at]];
                m_nodes[node.parent].pull += node.pull;
                m_nodes[node.parent].size += node.size;
            }
        }
    }

    /// Marks the unmarked vertices that `isChild` leads to from `root`, and lists them in `m_subtree`, parents first.
    template <typename IsChild>
    void collect(VertexId root, IsChild isChild)
    {
        m_subtree.assign(1, root);
        m_nodes[root].mark = m_mark;
        for (std::size_t at = 0; at < m_subtree.size(); ++at) {
            const VertexId vertex = m_subtree[at];
            m_budget -= std::ssize(m_neighbours[vertex]);
            for (const Neighbour& next : m_neighbours[vertex]) {
                Node& node = m_nodes[next.vertex];
                if (node.mark != m_mark && isChild(vertex, next)) {
                    node.mark = m_mark;
                    node.parent = vertex;
                    m_subtree.push_back(next.vertex);
                }
            }
        }
    }

    /// Slides each subtree of at most `limit` vertices that is free to follow its pull. Says whether any was.
    bool slideSubtrees(std::size_t limit)
    {
        bool slid = false;
        for (const VertexId vertex : m_nodes.ids()) {
            const Node& node = m_nodes[vertex];
            const int side = node.pull > 0 ? 1 : -1;
            const bool held = node.parent.valid() && m_rank[node.parent] - m_rank[vertex] == side;
            if (node.pull == 0 || held || static_cast<std::size_t>(node.size) > limit)
                continue;
            throwIfStopped(m_stop);
            slide(vertex, side);
            slid = true;
            if (m_budget <= 0)
                break;
        }
        m_budget -= std::ssize(m_nodes) / 4;
        return slid;
    }

    void slide(VertexId root, int side)
    {
        ++m_mark;
        collect(root, [&](VertexId vertex, const Neighbour& next) { return m_nodes[next.vertex].parent == vertex; });
        int slack = INT_MAX;
        VertexId inner;
        VertexId outer;
        for (const VertexId vertex : m_subtree) {
            for (const Neighbour& next : m_neighbours[vertex]) {
                const int room = (m_rank[next.vertex] - m_rank[vertex]) * side - 1;
                if (next.side == side && room < slack && m_nodes[next.vertex].mark != m_mark) {
                    slack = room;
                    inner = vertex;
                    outer = next.vertex;
                }
            }
        }
        for (const VertexId vertex : m_subtree)
            m_rank[vertex] += slack * side;
        rehang(root, inner, outer);
    }

    /// Cuts off the subtree of `root` and hangs it from `outer` by its vertex `inner`.
    void rehang(VertexId root, VertexId inner, VertexId outer)
    {
        const Node whole = m_nodes[root];
        // An ancestor is larger than its descendants, so climbing from the smaller side meets at the common one.
        for (VertexId losing = whole.parent, gaining = outer; losing != gaining; --m_budget) {
            const bool loses = !gaining.valid() || (losing.valid() && m_nodes[losing].size < m_nodes[gaining].size);
            VertexId& vertex = loses ? losing : gaining;
            m_nodes[vertex].pull += loses ? -whole.pull : whole.pull;
            m_nodes[vertex].size += loses ? -whole.size : whole.size;
            vertex = m_nodes[vertex].parent;
        }
        Node below{.parent = outer, .pull = 0, .size = 0};
        for (VertexId vertex = inner; below.parent != root;) {
            const Node old = m_nodes[vertex];
            m_nodes[vertex] = {below.parent, whole.pull - below.pull, whole.size - below.size};
            below = {vertex, old.pull, old.size};
            vertex = old.parent;
        }
    }

    const std::stop_token& m_stop;
    Rows<VertexId, Neighbour> m_neighbours;
    Column<VertexId, int> m_rank;
    Column<VertexId, Node> m_nodes;
    std::vector<VertexId> m_subtree;
    std::uint32_t m_mark = 0;
    std::int64_t m_budget = 0;
};

} // namespace

Column<VertexId, int> rankVertices(const FlatGraph& graph, const Column<ArcId, bool>& back, const std::stop_token& stop)
{
    return Ranker(graph, back, stop).run();
}

} // namespace fxlens::layered
