#include "ui/scene/Scene.h"

#include "core/base/Text.h"
#include "core/settings/AnnotationEdits.h"

namespace fxlens {

using Kind = FoldedView::Box::Kind;

Scene::Scene(std::shared_ptr<const Layout> layout, std::shared_ptr<const Report> report, Annotations annotations)
    : m_layout(std::move(layout))
    , m_report(std::move(report))
    , m_annotations(std::move(annotations))
    , m_contours(findContours(*m_layout, marks().outlines))
    , m_bounds{0, 0, m_layout->drawing.size.width, m_layout->drawing.size.height}
    , m_categories(m_layout->view.boxes.size(), Marks::NoCategory)
{
    gatherCategories();
    gatherExtras();
    gatherHeat();
    gatherLinkStyles();
    gatherMarkers();
    m_notes = placeNotes(*this);
    for (const PlacedNote& note : m_notes)
        m_bounds = united(m_bounds, note.bounds);
}

void Scene::gatherMarkers()
{
    const std::string key = m_annotations.highlights.empty() ? "" : graphKey(*model().document, model().index);
    for (const NodeHighlight& highlight : m_annotations.highlights) {
        if (!highlight.graph.empty() && highlight.graph != key)
            continue;
        for (const std::string& name : highlight.nodes) {
            if (const BoxId box = m_layout->view.boxOf(Entry::of(model().graph.find(name))); box.valid())
                m_extras[box.index].marker = highlight.hue;
        }
    }
}

void Scene::gatherCategories()
{
    if (marks().categories.empty())
        return;
    const FoldedView& view = m_layout->view;
    const std::size_t kinds = marks().legend.size();
    std::vector<std::uint32_t> counts(view.boxes.size() * kinds, 0);
    for (const NodeId node : model().graph.nodes()) {
        const BoxId box = view.boxOfNode[node];
        const std::uint8_t category = marks().categories[node];
        if (!box.valid() || category == Marks::NoCategory || model().tree.chipOwner[node].valid())
            continue;
        const std::uint32_t count = ++counts[box.index * kinds + category];
        const std::uint8_t best = m_categories[box];
        if (best == Marks::NoCategory || count > counts[box.index * kinds + best])
            m_categories[box] = category;
    }
}

void Scene::gatherExtras()
{
    const FoldedView& view = m_layout->view;
    for (const Finding& finding : m_report->findings) {
        for (const NodeId node : finding.nodes) {
            const BoxId box = view.boxOfNode[node];
            if (!box.valid() || finding.severity == Severity::Note)
                continue;
            const Finding*& worst = m_extras[box.index].worst;
            if (!worst)
                m_flagged.push_back(box);
            if (!worst || finding.severity > worst->severity)
                worst = &finding;
        }
    }
    std::sort(m_flagged.begin(), m_flagged.end());

    for (const Badge& badge : marks().badges) {
        const BoxId box = view.boxOfNode[badge.node];
        if (!box.valid() || view.boxes[box].kind != Kind::Node || view.boxes[box].isBundle())
            continue;
        Badge& shown = m_extras[box.index].badges.emplace_back(badge);
        if (view.boxes[box].entry.node != badge.node) { // it is about a chip, and not about the box
            const std::string_view path = (*model().parameters)[badge.node];
            shown.text =
                concat(printable(elided(afterLast(path.empty() ? model().graph.name(badge.node) : path, '.'), 12)),
                       ": ", badge.text);
        }
    }
    for (std::size_t tally = 0; tally < marks().tallies.size(); ++tally) {
        for (const auto& [node, amount] : marks().tallies[tally].amounts) {
            const BoxId box = view.boxOfNode[node];
            if (!box.valid() || view.boxes[box].kind != Kind::Folded)
                continue;
            std::vector<double>& totals = m_extras[box.index].totals;
            totals.resize(marks().tallies.size());
            totals[tally] += amount;
        }
    }
}

void Scene::gatherHeat()
{
    if (marks().heatSteps.empty())
        return;
    const FoldedView& view = m_layout->view;
    const auto unknown = static_cast<std::uint8_t>(marks().heatSteps.size() + 1);
    for (const NodeId node : marks().categories.ids()) {
        const BoxId box = view.boxOfNode[node];
        if (marks().categories[node] == unknown && box.valid() && view.boxes[box].kind == Kind::Folded)
            m_extras[box.index].hasUnknown = true;
    }
    for (const BoxId box : view.boxes.ids()) {
        if (view.boxes[box].kind != Kind::Folded)
            continue;
        m_categories[box] = Marks::NoCategory;
        if (const Extras* extras = extrasOf(box)) {
            const auto total = std::ranges::find_if(extras->totals, [](double amount) { return amount > 0; });
            if (total != extras->totals.end())
                m_categories[box] = marks().heatOf(*total);
            else if (extras->hasUnknown)
                m_categories[box] = unknown;
        }
    }
}

void Scene::gatherLinkStyles()
{
    const FoldedView& view = m_layout->view;
    std::map<std::pair<BoxId, BoxId>, LinkStyle> byEnds;
    for (const EdgeMark& mark : marks().edges) {
        if (view.boxOfNode[mark.edge.from] == view.boxOfNode[mark.edge.to] && mark.edge.from != mark.edge.to)
            continue;
        const LinkStyle style{mark.hue, printable(mark.label), mark.pointsBack};
        const auto [entry, isNew] =
            byEnds.try_emplace({view.boxOfNode[mark.edge.from], view.boxOfNode[mark.edge.to]}, style);
        if (!isNew && (mark.pointsBack || entry->second.label.empty()))
            entry->second = style;
        else if (!isNew && !entry->second.label.ends_with(" …")) // one link stands for several marked edges
            entry->second.label += " …";
    }
    if (byEnds.empty())
        return;
    for (const FoldedView::LongLink& stubbed : view.longLinks) {
        if (const auto found = byEnds.find({stubbed.link.from, stubbed.link.to}); found != byEnds.end()) {
            byEnds.insert({{stubbed.link.from, stubbed.outStub}, {found->second.hue}});
            byEnds.insert({{stubbed.inStub, stubbed.link.to}, found->second});
        }
    }
    for (const LinkId link : view.links.ids()) {
        if (const auto found = byEnds.find({view.links[link].from, view.links[link].to}); found != byEnds.end()) {
            m_linkStyles.emplace(link.index, found->second);
            m_styled.push_back(link);
        }
    }
}

BoxText Scene::textOf(BoxId box) const
{
    BoxText text = boxText(model(), m_layout->view, box);
    const NodeId node = m_layout->view.boxes[box].entry.node;
    if (marks().placements.empty() || !node.valid())
        return text;
    const auto placementsOf = [this](NodeId of) {
        const std::uint32_t index = marks().placements[of];
        return index < marks().placementLists.size() ? shownPlacements(marks().placementLists[index])
                                                     : std::vector<std::string>();
    };
    text.placements = placementsOf(node);
    for (BoxText::Chip& chip : text.chips) {
        if (chip.node.valid())
            chip.placements = placementsOf(chip.node);
    }
    return text;
}

const Category* Scene::categoryOf(BoxId box) const
{
    return m_categories[box] == Marks::NoCategory ? nullptr : &marks().legend[m_categories[box]];
}

const Scene::Extras* Scene::extrasOf(BoxId box) const
{
    const auto found = m_extras.find(box.index);
    return found == m_extras.end() ? nullptr : &found->second;
}

const Scene::LinkStyle* Scene::styleOf(LinkId link) const
{
    const auto found = m_linkStyles.find(link.index);
    return found == m_linkStyles.end() ? nullptr : &found->second;
}

std::string Scene::totalsOf(BoxId box) const
{
    std::vector<std::string> parts;
    const Extras* extras = extrasOf(box);
    for (std::size_t tally = 0; extras && tally < extras->totals.size(); ++tally) {
        if (extras->totals[tally] > 0)
            parts.push_back(marks().tallies[tally].text(extras->totals[tally]));
    }
    return concat(!parts.empty() && extras->hasUnknown ? "≥ " : "", join(parts, " · "));
}

} // namespace fxlens
