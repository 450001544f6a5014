#include "core/layout/view/GraphModel.h"

#include "core/graph/MadeGraph.h"
#include "core/graph/Naming.h"
#include "core/groups/BlockNames.h"

#include <algorithm>

namespace fxlens {

GroupTree findDrawnGroups(const Graph& graph, const std::stop_token& stop)
{
    return graph.nodeCount() <= SmallGraph || isDerived(graph) ? findModules(graph) : findGroups(graph, stop);
}

GraphModel::GraphModel(const std::shared_ptr<const Document>& source, std::size_t graphIndex, bool grouped,
                       const std::stop_token& stop)
    : GraphModel(source, graphIndex,
                 grouped ? findDrawnGroups(source->graphs[graphIndex], stop) : noGroups(source->graphs[graphIndex]))
{
}

GraphModel::GraphModel(std::shared_ptr<const Document> source, std::size_t graphIndex, GroupTree groups)
    : document(std::move(source))
    , index(graphIndex)
    , graph(document->graphs[index])
    , tree(withBlockNames(std::move(groups), *document, index))
    , operators(graph)
    , parameters(tree.parameters ? tree.parameters : std::make_shared<const ParameterPaths>(graph))
    , m_firstNodes(tree.groups.size())
{
    // Inputs stand at the top of a file wherever they are used, so they do not say where a group begins.
    for (const NodeId node : graph.nodes()) {
        if (graph.op(node) == Op::Placeholder || tree.chipOwner[node].valid())
            continue;
        for (GroupId group = tree.groupOf[node]; group.valid() && !m_firstNodes[group].valid();
             group = tree.groups[group].parent)
            m_firstNodes[group] = node;
    }
}

std::vector<Entry> GraphModel::entriesOf(GroupId group) const
{
    std::vector<Entry> entries;
    const auto members = tree.members[group];
    auto member = members.begin();
    for (const GroupId child : tree.children[group]) {
        const GroupId run = tree.groups[child].run;
        if (run.valid() && run != child && !entries.empty() && entries.back().first == run) {
            entries.back().last = child;
            continue;
        }
        for (; member != members.end() && m_firstNodes[child].valid() && *member < m_firstNodes[child]; ++member)
            entries.push_back(Entry::of(*member));
        entries.push_back(Entry::of(child));
    }
    for (; member != members.end(); ++member)
        entries.push_back(Entry::of(*member));
    return entries;
}

std::span<const GroupId> GraphModel::groupsOf(const Entry& entry) const
{
    if (!entry.first.valid())
        return {};
    if (entry.first == GroupTree::Root)
        return {&GroupTree::Root, 1};
    const auto siblings = tree.children[tree.groups[entry.first].parent];
    return {std::lower_bound(siblings.begin(), siblings.end(), entry.first),
            std::upper_bound(siblings.begin(), siblings.end(), entry.last)};
}

GroupId GraphModel::parentOf(const Entry& entry) const
{
    return entry.node.valid() ? tree.groupOf[entry.node] : tree.groups[entry.first].parent;
}

bool GraphModel::holds(const Entry& entry, NodeId node) const
{
    if (entry.node.valid())
        return entry.node == node || entry.node == tree.chipOwner[node];
    return entry.first <= tree.groupOf[node] && tree.groupOf[node] < tree.groups[entry.last].end;
}

std::size_t GraphModel::nodeCountOf(const Entry& entry) const
{
    std::size_t count = entry.node.valid() ? 1 : 0;
    for (const GroupId group : groupsOf(entry))
        count += tree.groups[group].nodeCount;
    return count;
}

std::vector<NodeId> GraphModel::nodesOf(std::span<const Entry> entries) const
{
    std::vector<NodeId> nodes;
    for (const Entry& entry : entries) {
        if (entry.node.valid())
            nodes.push_back(entry.node);
        if (!entry.first.valid())
            continue;
        for (const GroupId group : IdRange<GroupId>{entry.first.index, tree.groups[entry.last].end.index})
            nodes.insert(nodes.end(), tree.members[group].begin(), tree.members[group].end());
    }
    std::sort(nodes.begin(), nodes.end());
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    return nodes;
}

std::string GraphModel::nameOf(const Entry& entry) const
{
    if (entry.node.valid())
        return std::string(graph.name(entry.node));
    if (entry.first == GroupTree::Root)
        return graphLabel(graph.info);
    return entry.isStack() ? tree.stackName(entry.first, entry.last) : tree.groups[entry.first].name;
}

} // namespace fxlens
