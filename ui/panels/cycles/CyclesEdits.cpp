#include "ui/panels/cycles/CyclesEdits.h"

#include "core/settings/MergeSet.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QMenu>
#include <algorithm>
#include <set>

namespace fxlens {
namespace {

std::vector<NodeId> currentSet(const OpenDocument& document, const Edits& edits)
{
    return mergedNodes(edits.settings(), *document.model()->document, document.model()->index);
}

/// Whether there are any, and all are in the set.
bool areMerged(const OpenDocument& document, const Edits& edits, const std::vector<NodeId>& nodes)
{
    if (nodes.empty())
        return false;
    const std::vector<NodeId> set = currentSet(document, edits);
    return std::ranges::all_of(nodes, [&](NodeId node) { return std::ranges::binary_search(set, node); });
}

} // namespace

void addDependency(OpenDocument& document, Edits& edits, NodeId node, NodeId needed)
{
    const GraphModel& model = *document.model();
    Settings settings = edits.settings();
    if (std::ranges::count(addedDependencies(settings, model.graph, model.index), Edge{needed, node}) > 0)
        return;
    settings.dependencies.push_back(
        {std::string(model.graph.name(node)), std::string(model.graph.name(needed)), model.index});
    edits.edit("Add Dependency", std::move(settings));
}

void addToMerge(OpenDocument& document, Edits& edits, View& view, const std::vector<NodeId>& nodes)
{
    view.setLens(findLens("cycles"));
    if (nodes.empty() || areMerged(document, edits, nodes))
        return;
    const std::vector<NodeId> set = currentSet(document, edits);
    Settings settings = edits.settings();
    if (set.empty())
        settings.merge.clear();
    for (const NodeId node : nodes) {
        if (!std::ranges::binary_search(set, node))
            settings.merge.emplace_back(document.model()->graph.name(node));
    }
    edits.edit("Try as One Kernel", std::move(settings));
}

void removeFromMerge(Edits& edits, const std::vector<std::string>& names)
{
    const std::set<std::string_view> removed(names.begin(), names.end());
    Settings settings = edits.settings();
    if (std::erase_if(settings.merge, [&](const std::string& name) { return removed.contains(name); }) > 0)
        edits.edit("Remove from the Kernel Tried", std::move(settings));
}

void addCyclesEntries(QMenu& menu, const LensHost& host, const Entry& entry)
{
    const auto pickNeeded = [host, entry] {
        const QString name = displayed(host.document.model()->nameOf(entry), 60);
        host.pickNode("Click the node that " + name + " must run after", [host, entry](NodeId needed) {
            host.view.setLens(findLens("cycles"));
            addDependency(host.document, host.edits, entry.node, needed);
        });
    };
    menu.addAction("Add Dependency: Run &After…", &menu, pickNeeded)->setEnabled(entry.node.valid());

    const auto toggle = [host] {
        const std::vector<NodeId> nodes = host.view.selectedNodes();
        if (!areMerged(host.document, host.edits, nodes))
            return addToMerge(host.document, host.edits, host.view, nodes);
        std::vector<std::string> names;
        names.reserve(nodes.size());
        for (const NodeId node : nodes)
            names.emplace_back(host.document.model()->graph.name(node));
        removeFromMerge(host.edits, names);
    };
    const bool merged = entry.valid() && areMerged(host.document, host.edits, host.view.selectedNodes());
    menu.addAction(merged ? "Remove from the &Kernel Tried" : "Try as One &Kernel", &menu, toggle)
        ->setEnabled(entry.valid());
}

} // namespace fxlens
