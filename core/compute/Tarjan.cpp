#include "core/compute/Tarjan.h"

#include <algorithm>
#include <utility>

namespace fxlens::compute {
namespace {

constexpr Index Unset = UINT32_MAX;

/// For each node, the nodes that it needs. Reversing all edges keeps the components, and lenses list edges by user:
/// edges that come in that order are used where they lie.
class Adjacency
{
public:
    struct Node {
        Index firstEdge = 0;
        /// Its place among the open nodes, from 1. It is 0 before the visit, and afterwards Unset, which no minimum
        /// picks. It lies beside `firstEdge` so that following an edge misses the cache once.
        Index place = 0;
    };

    explicit Adjacency(const Edges& edges)
        : nodes(std::size_t{edges.nodeCount} + 1)
    {
        for (const Index node : edges.to)
            ++nodes[node].firstEdge;
        const bool inOrder = std::ranges::is_sorted(edges.to);
        Index end = 0;
        for (Node& node : nodes) {
            const Index first = std::exchange(end, end + node.firstEdge);
            node.firstEdge = inOrder ? first : end;
        }
        if (inOrder) {
            targets = edges.from;
            return;
        }
        m_sorted.resize(edges.to.size());
        for (std::size_t edge = 0; edge < edges.to.size(); ++edge)
            m_sorted[--nodes[edges.to[edge]].firstEdge] = edges.from[edge];
        targets = m_sorted;
    }

    std::vector<Node> nodes;
    std::span<const Index> targets;

private:
    std::vector<Index> m_sorted;
};

/// For each node, one node of its component if that is cyclic, otherwise Unset.
std::vector<Index> findRepresentatives(const Edges& edges)
{
    struct Visit {
        Index node;
        Index nextEdge;
        Index endEdge;
        Index low;
    };
    constexpr Index Unvisited = 0;
    Adjacency adjacency(edges);
    auto& nodes = adjacency.nodes;
    const auto targets = adjacency.targets;
    std::vector<Index> representatives(edges.nodeCount, Unset);
    std::vector<Index> open;
    std::vector<Visit> path;
    open.reserve(edges.nodeCount);
    path.reserve(edges.nodeCount);

    // Looks at all of a node's edges at once, so that their cache misses overlap. An unvisited target can only
    // become a descendant, whose place is no lower than this node's and whose low point comes back up the path.
    const auto enter = [&](Index node) {
        open.push_back(node);
        nodes[node].place = static_cast<Index>(open.size());
        Visit visit{node, Unset, 0, Unset};
        for (Index edge = nodes[node].firstEdge; edge < nodes[node + 1].firstEdge; ++edge) {
            const Index place = nodes[targets[edge]].place;
            visit.low = std::min(visit.low, place == Unvisited ? Unset : place);
            visit.nextEdge = std::min(visit.nextEdge, place == Unvisited ? edge : Unset);
            visit.endEdge = place == Unvisited ? edge + 1 : visit.endEdge;
        }
        path.push_back(visit);
    };

    for (Index root = 0; root < edges.nodeCount; ++root) {
        if (nodes[root].place == Unvisited)
            enter(root);
        while (!path.empty()) {
            Visit& visit = path.back();
            while (visit.nextEdge < visit.endEdge && nodes[targets[visit.nextEdge]].place != Unvisited)
                ++visit.nextEdge;
            if (visit.nextEdge < visit.endEdge) {
                enter(targets[visit.nextEdge++]);
                continue;
            }
            const Visit done = visit;
            const Index place = nodes[done.node].place;
            path.pop_back();
            if (done.low < place) {
                path.back().low = std::min(path.back().low, done.low);
                continue;
            }
            for (; open.size() >= place; open.pop_back()) {
                nodes[open.back()].place = Unset;
                if (done.low == place) // some edge leads back to it
                    representatives[open.back()] = done.node;
            }
        }
    }
    return representatives;
}

} // namespace

Components tarjan(const Edges& edges, std::span<const Index> originals)
{
    const std::vector<Index> representatives = findRepresentatives(edges);
    std::vector<Index> componentOf(edges.nodeCount, Unset);
    Components components;
    for (Index node = 0; node < edges.nodeCount; ++node) {
        if (representatives[node] == Unset)
            continue;
        Index& component = componentOf[representatives[node]];
        if (component == Unset) {
            component = static_cast<Index>(components.size());
            components.emplace_back();
        }
        components[component].push_back(originals[node]);
    }
    return components;
}

} // namespace fxlens::compute
