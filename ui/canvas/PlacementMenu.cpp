#include "ui/canvas/PlacementMenu.h"

#include "core/lenses/sharding/ShardingLens.h"
#include "ui/scene/QtText.h"
#include "ui/session/MenuText.h"
#include "ui/session/PlanEdits.h"
#include "ui/session/Session.h"

#include <QMenu>

namespace fxlens {
namespace {

using namespace sharding;

/// An entry for each placement on each mesh dimension, which gives it to `pattern` and keeps the others.
void addChoices(QMenu& menu, Session& session, NodeId node, const std::string& pattern)
{
    constexpr std::size_t MostDimensions = 8;
    const Graph& graph = session.model()->graph;
    ShardingPlan plan = currentPlan(session);
    if (plan.mesh.empty())
        plan = withDimension(plan, "tp");
    const Spec* spec = session.analysis()->result<ShardingResult>().specOf(node);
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
                menuText(concat(title, " on ", dimensionName(plan.mesh, index))) + '\t' + toQt(placement), &session,
                [&session, plan, rule] { editPlan(session, "Place " + menuText(rule.pattern), withRule(plan, rule)); });
            action->setCheckable(true);
            action->setChecked(isKnown && current[index] == placement);
        }
    }
    if (std::erase_if(plan.placements, [&](const PlacementRule& rule) { return rule.pattern == pattern; }) > 0) {
        menu.addSeparator();
        menu.addAction("Remove Its Pattern", &session, [&session, plan] { editPlan(session, "Remove Pattern", plan); });
    }
}

void addMenuFor(QMenu& menu, Session& session, NodeId node)
{
    const GraphModel& model = *session.model();
    const Value* value = model.graph.output(node);
    if (!value || !value->shape || model.graph.op(node) == Op::Output)
        return;
    const std::string_view path = model.parameters[node];
    const std::string_view name = model.graph.name(node);
    const std::string_view shown = path.size() > 32 ? path.substr(path.find('.', path.size() - 32) + 1) : path;
    QMenu& choices = *menu.addMenu("Place " + menuText(path.empty() ? name : shown));
    if (const std::string family = familyOf(path); family != path)
        addChoices(*choices.addMenu("In Every Layer"), session, node, familyOf(literalGlob(path)));
    addChoices(choices, session, node, path.empty() ? std::string(name) : literalGlob(path));
}

} // namespace

void addPlacementMenus(QMenu& menu, Session& session)
{
    constexpr std::size_t MostChips = 4;
    const NodeId node = session.selection().node;
    if (!node.valid() || !session.analysis())
        return;
    addMenuFor(menu, session, node);
    const auto chips = session.model()->tree.chips[node];
    for (const NodeId chip : chips.first(std::min(chips.size(), MostChips)))
        addMenuFor(menu, session, chip);
    menu.addSeparator();
}

} // namespace fxlens
