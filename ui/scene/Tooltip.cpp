#include "ui/scene/Tooltip.h"

#include "core/graph/Naming.h"
#include "ui/scene/QtText.h"

namespace fxlens {
namespace {

QStringList nodeLines(const Graph& graph, NodeId node, bool withSource)
{
    QStringList lines{displayed(graph.name(node)), displayed(graph.target(node))};
    if (const Value* output = graph.output(node))
        lines << displayed(concat(withSymbolLabels(graph.info, output->typeText()), " ", output->device)).trimmed();
    if (const Frame* source = graph.source(node); source && withSource)
        lines << displayed(concat(source->shortPlace(), "  ", source->code), 120);
    return lines;
}

QStringList bundleLines(const Graph& graph, const Bundle& bundle)
{
    constexpr std::size_t Most = 20;
    QStringList lines{displayed(concat(bundle.label, ": ", counted(bundle.nodes.size(), "node")))};
    for (const NodeId node : std::span(bundle.nodes).first(std::min(Most, bundle.nodes.size())))
        lines << displayed(graph.name(node), 80);
    return bundle.nodes.size() > Most ? lines << "…" : lines;
}

QStringList groupLines(const Scene& scene, BoxId box, const Entry& entry)
{
    const GraphModel& model = scene.model();
    const Group& group = model.tree.groups[entry.first];
    const std::string result = scene.textOf(box).result;
    return {displayed(entry.isStack() || group.kind == GroupKind::Block ? model.nameOf(entry) : group.path),
            toQt(counted(model.nodeCountOf(entry), "node")), toQt(result.empty() ? "" : "Hands on " + result),
            toQt(scene.totalsOf(box))};
}

} // namespace

QString tooltipOf(const Scene& scene, BoxId box, const Entry& entry, bool withSource)
{
    const FoldedView& view = scene.layout().view;
    const GraphModel& model = scene.model();
    QStringList lines;
    if (view.boxes[box].isBundle())
        lines = bundleLines(model.graph, view.bundles[view.boxes[box].bundle]);
    else if (entry.node.valid())
        lines = nodeLines(model.graph, entry.node, withSource);
    else if (entry.valid())
        lines = groupLines(scene, box, entry);
    if (const Scene::Extras* extras = scene.extrasOf(box); extras && extras->worst)
        lines << displayed(extras->worst->message, 200);
    lines.removeDuplicates();
    lines.removeAll(QString());
    return lines.join('\n');
}

} // namespace fxlens
