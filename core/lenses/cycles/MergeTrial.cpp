#include "core/lenses/cycles/MergeTrial.h"

#include "core/base/Text.h"

#include <algorithm>

namespace fxlens {
namespace {

/// A breadth-first search that starts from a whole set.
struct Search {
    Column<NodeId, NodeId> previous; ///< Invalid where it did not get. A node of the set is its own.
    std::optional<Edge> firstReturn; ///< The first edge that it met from outside the set into it.

    Search(const Rows<NodeId, NodeId>& next, const std::vector<NodeId>& set)
        : previous(next.rowCount())
    {
        std::vector<NodeId> queue = set;
        for (const NodeId node : set)
            previous[node] = node;
        for (std::size_t at = 0; at < queue.size(); ++at) {
            const NodeId from = queue[at];
            for (const NodeId to : next[from]) {
                if (!previous[to].valid()) {
                    previous[to] = from;
                    queue.push_back(to);
                } else if (!firstReturn && isInSet(to) && !isInSet(from)) {
                    firstReturn = Edge{from, to};
                }
            }
        }
    }

    [[nodiscard]] bool isInSet(NodeId node) const { return previous[node] == node; }
};

std::string setText(const Graph& graph, const std::vector<NodeId>& nodes)
{
    constexpr std::size_t MostNamed = 4;
    if (nodes.size() > MostNamed)
        return concat("The ", counted(nodes.size(), "node"));
    std::string text;
    for (const NodeId& node : nodes)
        text += concat(&node == &nodes.front() ? "" : &node == &nodes.back() ? " and " : ", ", graph.name(node));
    return text;
}

} // namespace

std::string pathText(const Graph& graph, std::span<const NodeId> path)
{
    constexpr std::size_t ShownAtEachEnd = 3;
    std::string text;
    for (std::size_t at = 0; at < path.size(); ++at) {
        if (at == ShownAtEachEnd && path.size() > 2 * ShownAtEachEnd + 1) {
            text += " → …";
            at = path.size() - ShownAtEachEnd;
        }
        text += concat(at == 0 ? "" : " → ", graph.name(path[at]));
    }
    return text;
}

MergeTrial tryMerge(const Graph& graph, const EdgeList& edges, std::vector<NodeId> nodes)
{
    MergeTrial trial{.nodes = std::move(nodes)};
    std::vector<std::pair<NodeId, NodeId>> pairs(edges.size());
    for (std::size_t index = 0; index < edges.size(); ++index)
        pairs[index] = {edges[index].from, edges[index].to};
    const Search onward({graph.nodeCount(), pairs}, trial.nodes);
    if (!onward.firstReturn)
        return trial;

    trial.path = {onward.firstReturn->to, onward.firstReturn->from};
    while (!onward.isInSet(trial.path.back()))
        trial.path.push_back(onward.previous[trial.path.back()]);
    std::ranges::reverse(trial.path);

    for (auto& [from, to] : pairs)
        std::swap(from, to);
    const Search backward({graph.nodeCount(), pairs}, trial.nodes);
    for (const NodeId node : graph.nodes()) {
        if (onward.previous[node].valid() && backward.previous[node].valid() && !onward.isInSet(node))
            trial.between.push_back(node);
    }
    return trial;
}

Finding MergeTrial::finding(const Graph& graph) const
{
    if (isPossible()) {
        return {"merge", Severity::Note,
                concat(setText(graph, nodes),
                       " can be one kernel as far as cycles go: no path leaves the set and comes back."),
                nodes};
    }
    return {"cycle", Severity::Error,
            concat(setText(graph, nodes), " cannot be one kernel: the path ", pathText(graph, path),
                   " leaves the set and comes back. The set would have to take in ",
                   counted(between.size(), "more node"), "."),
            path};
}

void MergeTrial::mark(const Graph& graph, Marks& marks) const
{
    marks.legendTitle = "Cycles";
    marks.categories.resize(graph.nodeCount(), Marks::NoCategory);
    const auto colour = [&](std::span<const NodeId> some, const Category& category) {
        const auto index = static_cast<std::uint8_t>(marks.legend.size());
        for (const NodeId node : some) {
            if (marks.categories[node] != Marks::NoCategory)
                continue;
            marks.categories[node] = index;
            marks.legend.resize(index + 1U, category);
        }
    };
    const Hue hue = isPossible() ? Hue::Green : Hue::Blue;
    colour(nodes, {isPossible() ? "Can be one kernel" : "Tried as one kernel", hue});
    marks.outlines.push_back({.label = "one kernel", .hue = hue, .dashed = true, .nodes = nodes});
    Tally& tally = marks.tallies.emplace_back(Tally{.noun = "tried node"});
    for (const NodeId node : nodes)
        tally.amounts.emplace_back(node, 1);
    if (isPossible())
        return;

    colour(path, {"On the shortest way out and back", Hue::Red});
    colour(between, {"On another way", Hue::Orange});
    for (std::size_t at = 1; at < path.size(); ++at)
        marks.edges.push_back({{path[at - 1], path[at]},
                               Hue::Red,
                               at == 1                 ? "leaves"
                               : at + 1 == path.size() ? "comes back"
                                                       : ""});
}

} // namespace fxlens
