#include "core/layout/view/Anchors.h"

#include "core/base/Text.h"
#include "core/settings/AnnotationEdits.h"

namespace fxlens {

Anchor anchorOf(const GraphModel& model, const Entry& entry)
{
    if (entry.node.valid())
        return {Anchor::Kind::Node, std::string(model.graph.name(entry.node))};
    return {Anchor::Kind::Group, entry.valid() ? model.tree.groups[entry.first].path : ""};
}

Anchor anchorOf(const Graph& graph, Edge edge)
{
    return {Anchor::Kind::Edge, std::string(graph.name(edge.from)), std::string(graph.name(edge.to))};
}

bool isWholeGraph(const Anchor& anchor)
{
    return anchor.kind == Anchor::Kind::Group && anchor.name.empty();
}

std::string describeAnchor(const Anchor& anchor)
{
    if (isWholeGraph(anchor))
        return "the whole graph";
    return anchor.kind == Anchor::Kind::Edge ? concat(anchor.name, " → ", anchor.user) : anchor.name;
}

Entry entryOf(const GraphModel& model, const Anchor& anchor)
{
    if (anchor.kind == Anchor::Kind::Group)
        return anchor.name.empty() ? Entry() : Entry::of(model.tree.find(anchor.name));
    if (!hasAnchor(model.graph, anchor))
        return {};
    return Entry::of(model.graph.find(anchor.kind == Anchor::Kind::Edge ? anchor.user : anchor.name));
}

AnchorPlace placeOf(const Layout& layout, const Anchor& anchor)
{
    const FoldedView& view = layout.view;
    const Entry entry = entryOf(*layout.model, anchor);
    const BoxId box = view.boxOf(entry);
    if (!box.valid())
        return {};
    if (anchor.kind != Anchor::Kind::Edge)
        return {box, {}, view.boxes[box].entry != entry || view.boxes[box].isBundle()};
    const BoxId from = view.boxOfNode[layout.model->graph.find(anchor.name)];
    for (const LinkId link : view.links.ids()) {
        if (view.links[link].from == from && view.links[link].to == box && !layout.drawing.routes[link].empty())
            return {box, link};
    }
    return {box, {}, true};
}

std::optional<Edge> edgeOf(const Layout& layout, LinkId link)
{
    const Graph& graph = layout.model->graph;
    const FoldedView& view = layout.view;
    for (const NodeId user : graph.nodes()) {
        if (view.boxOfNode[user] != view.links[link].to)
            continue;
        for (const NodeId input : graph.inputs(user)) {
            if (view.boxOfNode[input] == view.links[link].from)
                return Edge{input, user};
        }
    }
    return std::nullopt;
}

} // namespace fxlens
