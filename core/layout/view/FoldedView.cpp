#include "core/layout/view/FoldedView.h"

#include <algorithm>
#include <array>

namespace fxlens {
namespace {

using Box = FoldedView::Box;

class Folder
{
public:
    Folder(const GraphModel& model, const ViewState& state, std::span<const Edge> added,
           std::span<const Bundle> bundles, std::span<const NodeId> only)
        : m_model(model)
        , m_open(state.open)
        , m_groupShown(model.tree.groups.size(), false)
    {
        for (const NodeId node : model.graph.nodes()) {
            for (const NodeId needed : model.graph.dependencies(node))
                m_dependencies.push_back({needed, node});
        }
        m_dependencies.insert(m_dependencies.end(), added.begin(), added.end());
        m_nodeShown = only.empty() ? nodesInFocus(model, state.focus, m_dependencies)
                                   : Column<NodeId, bool>(model.graph.nodeCount(), false);
        for (const NodeId node : only)
            m_nodeShown[model.hostOf(node)] = true;
        takeBundles(bundles);
        for (const NodeId node : model.graph.nodes()) {
            for (GroupId group = model.tree.groupOf[node]; m_nodeShown[node] && group.valid() && !m_groupShown[group];
                 group = model.tree.groups[group].parent)
                m_groupShown[group] = true;
        }
    }

    FoldedView fold(std::span<const Edge> backEdges)
    {
        m_view.boxOfNode.resize(m_model.graph.nodeCount());
        m_view.boxOfGroup.resize(m_model.tree.groups.size());
        addContents(GroupTree::Root, {});
        placeHiddenNodes();
        findResults();
        addLinks(backEdges);
        m_view.longLinksAt = {m_view.boxes.size(), {}};
        return std::move(m_view);
    }

private:
    /// Of each bundle, only the last node stays shown.
    void takeBundles(std::span<const Bundle> bundles)
    {
        m_bundleOf.resize(bundles.empty() ? 0 : m_model.graph.nodeCount());
        for (const Bundle& bundle : bundles) {
            const BundleId id(m_view.bundles.size());
            std::vector<NodeId> nodes;
            for (const NodeId node : bundle.nodes) {
                if (m_nodeShown[node] && !m_bundleOf[node].valid() && m_model.hostOf(node) == node)
                    nodes.push_back(node);
            }
            if (nodes.size() < 2)
                continue;
            std::sort(nodes.begin(), nodes.end());
            for (const NodeId node : nodes) {
                m_bundleOf[node] = id;
                m_nodeShown[node] = node == nodes.back();
            }
            m_view.bundles.add({bundle.label, std::move(nodes)});
        }
    }

    [[nodiscard]] BundleId bundleOf(NodeId node) const { return m_bundleOf.empty() ? BundleId() : m_bundleOf[node]; }

    /// Recurses over the tree of groups, whose depth is capped.
    void addContents(GroupId group, BoxId frame)
    {
        for (const Entry& entry : m_model.entriesOf(group)) {
            if (entry.node.valid() && m_nodeShown[entry.node])
                m_view.boxOfNode[entry.node] = m_view.boxes.add({Box::Kind::Node, entry, frame, bundleOf(entry.node)});
            BoxId stack; // an open or hidden member splits a stack
            for (const GroupId child : m_model.groupsOf(entry)) {
                if (!m_groupShown[child]) {
                    stack = {};
                } else if (m_open.contains(child)) {
                    stack = {};
                    m_view.boxOfGroup[child] = m_view.boxes.add({Box::Kind::Frame, Entry::of(child), frame});
                    addContents(child, m_view.boxOfGroup[child]);
                } else {
                    if (!stack.valid())
                        stack = m_view.boxes.add({Box::Kind::Folded, Entry::of(child), frame});
                    m_view.boxes[stack].entry.last = child;
                    std::fill(m_view.boxOfGroup.begin() + child.index,
                              m_view.boxOfGroup.begin() + m_model.tree.groups[child].end.index, stack);
                }
            }
        }
    }

    void placeHiddenNodes()
    {
        for (const NodeId node : m_model.graph.nodes()) {
            NodeId host = m_model.hostOf(node);
            if (const BundleId bundle = bundleOf(host); bundle.valid())
                host = m_view.bundles[bundle].nodes.back();
            if (m_view.boxOfNode[host].valid())
                m_view.boxOfNode[node] = m_view.boxOfNode[host];
            else if (m_nodeShown[host])
                m_view.boxOfNode[node] = m_view.boxOfGroup[m_model.tree.groupOf[host]];
        }
    }

    /// A group's result is the last of its tensors that the program goes on with. Those that are only returned, as
    /// saved activations and the gradients of weights are, come second, except in a half of a joint graph.
    void findResults()
    {
        const Graph& graph = m_model.graph;
        Column<BoxId, bool> goesOn(m_view.boxes.size(), false);
        for (const NodeId node : graph.nodes()) {
            const BoxId id = m_view.boxOfNode[node];
            if (!id.valid() || m_view.boxes[id].kind != Box::Kind::Folded || !isCall(graph.op(node)))
                continue;
            Box& box = m_view.boxes[id];
            bool leaves = false;
            bool isUsed = m_model.tree.groups[box.entry.first].kind == GroupKind::Phase;
            for (const NodeId user : graph.users(node)) {
                if (!m_model.holds(box.entry, user)) {
                    leaves = true;
                    isUsed = isUsed || graph.op(user) != Op::Output;
                }
            }
            if (const Value* value = graph.output(node); !leaves || !value || !value->shape)
                continue;
            ++box.resultCount;
            if (isUsed || !goesOn[id]) {
                box.result = node;
                goesOn[id] = isUsed;
            }
        }
    }

    /// The links into each box come in the order of its arguments, dependencies last.
    void addLinks(std::span<const Edge> backEdges)
    {
        std::vector<std::pair<BoxId, FoldedView::Link>> candidates;
        const auto consider = [&](Edge edge, bool isDependency) {
            const BoxId from = m_view.boxOfNode[edge.from];
            const BoxId to = m_view.boxOfNode[edge.to];
            const bool selfLoop = edge.from == edge.to && to.valid() && m_view.boxes[to].kind == Box::Kind::Node;
            if (from.valid() && to.valid() && (from != to || selfLoop))
                candidates.push_back({to, {from, to, isDependency}});
        };
        for (const NodeId node : m_model.graph.nodes()) {
            for (const NodeId input : m_model.graph.inputs(node))
                consider({input, node}, false);
        }
        for (const Edge& edge : m_dependencies)
            consider(edge, true);

        std::set<std::pair<BoxId, BoxId>> upward;
        for (const Edge& edge : backEdges)
            upward.emplace(m_view.boxOfNode[edge.from], m_view.boxOfNode[edge.to]);
        const Rows<BoxId, FoldedView::Link> byTarget(m_view.boxes.size(), candidates);
        Column<BoxId, std::array<BoxId, 2>> lastTargets(m_view.boxes.size());
        for (FoldedView::Link link : byTarget.items()) {
            if (std::exchange(lastTargets[link.from][link.isDependency], link.to) == link.to)
                continue;
            link.pointsBack = upward.contains({link.from, link.to});
            m_view.links.add(link);
        }
    }

    const GraphModel& m_model;
    const OpenGroups& m_open;
    std::vector<Edge> m_dependencies;
    Column<NodeId, bool> m_nodeShown;
    Column<NodeId, BundleId> m_bundleOf; ///< Empty without bundles.
    Column<GroupId, bool> m_groupShown;
    FoldedView m_view;
};

} // namespace

BoxId FoldedView::boxOf(const Entry& entry) const
{
    return entry.node.valid() ? boxOfNode[entry.node] : entry.first.valid() ? boxOfGroup[entry.first] : BoxId();
}

std::vector<BoxId> FoldedView::farEnds(BoxId stub) const
{
    std::vector<BoxId> ends;
    for (const std::uint32_t index : longLinksAt[stub])
        ends.push_back(boxes[stub].kind == Box::Kind::StubIn ? longLinks[index].link.from : longLinks[index].link.to);
    return ends;
}

FoldedView fold(const GraphModel& model, const ViewState& state, std::span<const Edge> added,
                std::span<const Edge> backEdges, std::span<const Bundle> bundles, std::span<const NodeId> only)
{
    return Folder(model, state, added, bundles, only).fold(backEdges);
}

} // namespace fxlens
