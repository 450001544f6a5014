#include "core/lenses/sharding/ShardingLens.h"
#include "ui/panels/sharding/PlanEdits.h"
#include "ui/panels/sharding/ShardingSections.h"
#include "ui/scene/QtText.h"
#include "ui/session/MenuText.h"
#include "ui/session/OpenDocument.h"

#include <QMenu>

namespace fxlens {
namespace {

using namespace sharding;

/// An entry for each placement on each mesh dimension, which gives it to `pattern` and keeps the others.
void addChoices(QMenu& menu, OpenDocument& document, Edits& edits, View& view, NodeId node, const std::string& pattern)
{
    constexpr std::size_t MostDimensions = 8;
    const Graph& graph = document.model()->graph;
    ShardingPlan plan = currentPlan(document, edits);
    if (plan.mesh.empty())
        plan = withDimension(plan, "tp");
    const Spec* spec = document.analysis()->result<ShardingResult>().specOf(node);
    const bool isKnown = spec && spec->placements.size() == plan.mesh.size();
    const std::vector<std::string> current = isKnown ? spec->texts : std::vector<std::string>(plan.mesh.size(), "R");

    std::vector<std::pair<std::string, std::string>> choices{{"R", "Replicate"}};
    const Extents& shape = *graph.output(node)->shape;
    for (std::size_t dim = 0; dim < std::min(shape.size(), MostDimensions); ++dim)
        choices.emplace_back(concat("S(", std::to_string(dim), ")"), "Shard Dimension " + std::to_string(dim));
    if (!isCall(graph.op(node)))
        choices.emplace_back("P(sum)", "Partial");
    for (std::size_t index = 0; index < plan.mesh.size(); ++index) {
        menu.addSeparator();
        for (const auto& [placement, title] : choices) {
            PlacementRule rule{pattern, current};
            rule.placements[index] = placement;
            QAction* action = menu.addAction(
                menuText(concat(title, " on ", dimensionName(plan.mesh, index))) + '\t' + toQt(placement), &menu,
                [&edits, &view, plan, rule] {
                    editPlan(edits, view, "Place " + menuText(rule.pattern), withRule(plan, rule));
                });
            action->setCheckable(true);
            action->setChecked(isKnown && current[index] == placement);
        }
    }
    if (std::erase_if(plan.placements, [&](const PlacementRule& rule) { return rule.pattern == pattern; }) > 0) {
        menu.addSeparator();
        menu.addAction("Remove Its Pattern", &menu,
                       [&edits, &view, plan] { editPlan(edits, view, "Remove Pattern", plan); });
    }
}

void addMenuFor(QMenu& menu, OpenDocument& document, Edits& edits, View& view, NodeId node)
{
    const GraphModel& model = *document.model();
    const Value* value = model.graph.output(node);
    if (!value || !value->shape || model.graph.op(node) == Op::Output)
        return;
    const std::string_view path = (*model.parameters)[node];
    const std::string_view name = model.graph.name(node);
    const std::string_view shown = path.size() > 32 ? path.substr(path.find('.', path.size() - 32) + 1) : path;
    QMenu& choices = *menu.addMenu("Place " + menuText(path.empty() ? name : shown));
    if (const std::string family = familyOf(path); family != path)
        addChoices(*choices.addMenu("In Every Layer"), document, edits, view, node, familyOf(literalGlob(path)));
    addChoices(choices, document, edits, view, node, path.empty() ? std::string(name) : literalGlob(path));
}

} // namespace

void addPlacementMenus(QMenu& menu, const LensHost& host, const Entry& entry)
{
    constexpr std::size_t MostChips = 4;
    if (!entry.node.valid())
        return;
    addMenuFor(menu, host.document, host.edits, host.view, entry.node);
    const auto chips = host.document.model()->tree.chips[entry.node];
    for (const NodeId chip : chips.first(std::min(chips.size(), MostChips)))
        addMenuFor(menu, host.document, host.edits, host.view, chip);
    menu.addSeparator();
}

} // namespace fxlens
