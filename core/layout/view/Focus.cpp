#include "core/layout/view/Focus.h"

#include "core/base/Error.h"

namespace fxlens {
namespace {

using NodeSet = Column<NodeId, bool>;

/// The nodes of `start` with all that they feed, or with all that feeds them.
NodeSet reach(const GraphModel& model, const Entry& start, bool downstream, std::span<const Edge> dependencies)
{
    const Graph& graph = model.graph;
    std::vector<std::pair<NodeId, NodeId>> steps;
    for (const Edge& edge : dependencies)
        steps.emplace_back(downstream ? edge.from : edge.to, downstream ? edge.to : edge.from);
    const Rows<NodeId, NodeId> extra(graph.nodeCount(), steps);

    NodeSet reached(graph.nodeCount(), false);
    std::vector<NodeId> pending;
    const auto visit = [&](NodeId node) {
        if (!reached[node])
            pending.push_back(node);
        reached[node] = true;
    };
    for (const NodeId node : graph.nodes()) {
        if (model.holds(start, node))
            visit(node);
    }
    while (!pending.empty()) {
        const NodeId node = pending.back();
        pending.pop_back();
        for (const NodeId next : downstream ? graph.users(node) : graph.inputs(node))
            visit(next);
        for (const NodeId next : extra[node])
            visit(next);
    }
    return reached;
}

} // namespace

NodeSet nodesInFocus(const GraphModel& model, const Focus& focus, std::span<const Edge> dependencies)
{
    using Kind = Focus::Kind;
    NodeSet shown(model.graph.nodeCount(), true);
    if (focus.kind == Kind::Everything)
        return shown;

    const NodeSet above = reach(model, focus.subject, false, dependencies);
    const NodeSet below = reach(model, focus.subject, true, dependencies);
    const bool between = focus.kind == Kind::Between;
    const NodeSet aboveOther = between ? reach(model, focus.other, false, dependencies) : NodeSet();
    const NodeSet belowOther = between ? reach(model, focus.other, true, dependencies) : NodeSet();
    for (const NodeId node : model.graph.nodes()) {
        if (between)
            shown[node] = (below[node] && aboveOther[node]) || (belowOther[node] && above[node]) ||
                          model.holds(focus.other, node);
        else
            shown[node] = (above[node] && (focus.kind == Kind::Inputs || focus.kind == Kind::Through)) ||
                          (below[node] && (focus.kind == Kind::Users || focus.kind == Kind::Through));
        if (model.holds(focus.subject, node))
            shown[node] = true;
    }
    // A chip cannot be drawn without its user.
    for (const NodeId node : model.graph.nodes()) {
        if (shown[node])
            shown[model.hostOf(node)] = true;
    }
    return shown;
}

std::string describeFocus(const GraphModel& model, const Focus& focus)
{
    switch (focus.kind) {
    case Focus::Kind::Inputs:
        return "what feeds " + model.nameOf(focus.subject);
    case Focus::Kind::Users:
        return concat("what ", model.nameOf(focus.subject), " feeds");
    case Focus::Kind::Through:
        return "the paths through " + model.nameOf(focus.subject);
    case Focus::Kind::Between:
        return concat("the paths between ", model.nameOf(focus.subject), " and ", model.nameOf(focus.other));
    case Focus::Kind::Inside:
        return model.nameOf(focus.subject);
    case Focus::Kind::Everything:
        break;
    }
    return "everything";
}

Focus parseFocus(const GraphModel& model, std::string_view name)
{
    if (const NodeId node = model.graph.find(name); node.valid())
        return {Focus::Kind::Through, Entry::of(node)};
    if (const GroupId group = model.tree.find(name); group.valid())
        return {Focus::Kind::Inside, Entry::of(group)};
    throw Error(concat("--focus: graph '", model.graph.info.name, "' has no node or module called '", name, "'"));
}

} // namespace fxlens
