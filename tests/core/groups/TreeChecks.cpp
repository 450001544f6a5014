#include "tests/core/groups/TreeChecks.h"

#include "tests/support/Support.h"

#include <map>
#include <set>

namespace fxlens::test {
namespace {

using Edge = std::pair<NodeId, NodeId>;

/// True if `to` can be reached against the direction of the edges.
bool needs(const Graph& graph, NodeId from, NodeId to)
{
    std::set<NodeId> seen{from};
    for (std::vector<NodeId> pending{from}; !pending.empty();) {
        const NodeId node = pending.back();
        pending.pop_back();
        for (const auto producers : {graph.inputs(node), graph.dependencies(node)}) {
            for (const NodeId producer : producers) {
                if (seen.insert(producer).second)
                    pending.push_back(producer);
            }
        }
    }
    return seen.contains(to);
}

/// The edges that are on no cycle of the graph.
std::vector<Edge> acyclicEdges(const Graph& graph)
{
    std::vector<Edge> edges;
    for (const NodeId node : graph.nodes()) {
        for (const auto producers : {graph.inputs(node), graph.dependencies(node)}) {
            for (const NodeId producer : producers)
                edges.emplace_back(producer, node);
        }
    }
    if (std::any_of(edges.begin(), edges.end(), [](Edge edge) { return edge.first >= edge.second; }))
        std::erase_if(edges, [&](Edge edge) { return needs(graph, edge.first, edge.second); });
    return edges;
}

/// Looks at every group with its children and its stacks folded. A false cycle in any picture shows in one of those.
bool hasFalseCycle(const Graph& graph, const GroupTree& tree)
{
    const auto boxOf = [&](NodeId node, GroupId open) -> std::size_t {
        GroupId group = tree.groupOf[node];
        if (group == open)
            return node.index;
        while (tree.groups[group].parent != open)
            group = tree.groups[group].parent;
        return graph.nodeCount() + (tree.groups[group].run.valid() ? tree.groups[group].run : group).index;
    };

    std::vector<std::vector<std::size_t>> successors(graph.nodeCount() + tree.groups.size());
    std::vector<int> waiting(successors.size());
    for (const auto& [from, to] : acyclicEdges(graph)) {
        GroupId open = tree.groupOf[from];
        while (!tree.contains(open, tree.groupOf[to]))
            open = tree.groups[open].parent;
        if (boxOf(from, open) != boxOf(to, open)) {
            successors[boxOf(from, open)].push_back(boxOf(to, open));
            ++waiting[boxOf(to, open)];
        }
    }

    std::vector<std::size_t> done;
    for (std::size_t box = 0; box < waiting.size(); ++box) {
        if (waiting[box] == 0)
            done.push_back(box);
    }
    for (std::size_t next = 0; next < done.size(); ++next) {
        for (const std::size_t box : successors[done[next]]) {
            if (--waiting[box] == 0)
                done.push_back(box);
        }
    }
    return done.size() < waiting.size();
}

QString brokenGroup(const GroupTree& tree, GroupId id)
{
    const Group& group = tree.groups[id];
    std::size_t nodeCount = 0;
    for (const NodeId node : tree.members[id])
        nodeCount += 1 + tree.chips[node].size();
    std::size_t boxCount = tree.members[id].size();
    GroupId expected(id.index + 1);
    GroupId lastRun;
    for (const GroupId childId : tree.children[id]) {
        const Group& child = tree.groups[childId];
        if (childId != expected || child.parent != id || child.depth != group.depth + 1)
            return "not in preorder";
        if (child.run.valid() && child.run != childId && child.run != lastRun)
            return "broken run";
        boxCount += !child.run.valid() || child.run == childId;
        nodeCount += child.nodeCount;
        expected = child.end;
        lastRun = child.run;
    }
    if (group.end != expected || group.nodeCount != nodeCount)
        return "wrong totals";
    if (!std::is_sorted(tree.members[id].begin(), tree.members[id].end()))
        return "members out of order";
    if (id != GroupTree::Root && (group.name.empty() || (tree.children[id].empty() && boxCount < 2)))
        return "adds nothing";
    return boxCount > 175 ? "too many boxes" : QString();
}

} // namespace

QString brokenInvariant(const Graph& graph, const GroupTree& tree)
{
    std::set<std::string> paths;
    Column<NodeId, int> uses(graph.nodeCount());
    for (const GroupId id : tree.groups.ids()) {
        const QString path = qt(tree.groups[id].path);
        if (!paths.insert(tree.groups[id].path).second)
            return "path used twice: " + path;
        if (const QString fault = brokenGroup(tree, id); !fault.isEmpty())
            return fault + ": " + path;
        for (const NodeId node : tree.members[id]) {
            uses[node] += tree.groupOf[node] == id && !tree.chipOwner[node].valid() ? 1 : 2;
            for (const NodeId chip : tree.chips[node]) {
                const bool isChip = tree.chipOwner[chip] == node && graph.users(chip).size() == 1;
                uses[chip] += tree.groupOf[chip] == id && isChip ? 1 : 2;
            }
        }
    }
    for (const NodeId node : graph.nodes()) {
        if (uses[node] != 1)
            return "not in exactly one place: " + qt(graph.name(node));
    }
    return hasFalseCycle(graph, tree) ? "false cycle" : QString();
}

QStringList boxesIn(const Graph& graph, const GroupTree& tree, std::string_view path)
{
    const GroupId group = tree.find(path);
    if (!group.valid())
        return {"no such group"};
    std::multimap<NodeId, QString> boxes;
    for (const NodeId node : tree.members[group])
        boxes.emplace(node, qt(graph.name(node)));

    const auto children = tree.children[group];
    for (std::size_t first = 0, last = 0; first < children.size(); first = last) {
        for (++last; last < children.size() && tree.groups[children[last]].run == children[first];)
            ++last;
        NodeId start;
        for (const NodeId node : graph.nodes()) {
            const bool counts = !graph.inputs(node).empty() || tree.groups[children[first]].kind == GroupKind::Inputs;
            if (counts && tree.contains(children[first], tree.groupOf[node]))
                start = std::min(start, node);
        }
        const QString name = qt(tree.stackName(children[first], children[last - 1]));
        boxes.emplace(start, last - first > 1 ? name + " ×" + QString::number(last - first) : name);
    }

    QStringList names;
    for (const auto& box : boxes)
        names << box.second;
    return names;
}

} // namespace fxlens::test
