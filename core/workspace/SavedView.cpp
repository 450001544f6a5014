#include "core/workspace/SavedView.h"

#include <unordered_set>

namespace fxlens {

SavedEntry saveEntry(const GraphModel& model, const Entry& entry)
{
    if (entry.node.valid())
        return {.node = std::string(model.graph.name(entry.node))};
    return {.group = entry.valid() ? model.tree.groups[entry.first].path : "",
            .lastGroup = entry.isStack() ? model.tree.groups[entry.last].path : ""};
}

void saveView(const GraphModel& model, const ViewState& view, const Entry& selection, SavedView& saved)
{
    saved.graphIndex = model.index;
    saved.graphTitle = graphTitle(model.graph.info);
    saved.open.emplace();
    for (const GroupId group : view.open)
        saved.open->push_back(model.tree.groups[group].path);
    saved.focus = view.focus.kind;
    saved.focusSubject = saveEntry(model, view.focus.subject);
    saved.focusOther = saveEntry(model, view.focus.other);
    saved.selection = saveEntry(model, selection);
}

std::size_t restoreGraph(const SavedView& saved, const Document& document)
{
    const std::size_t wanted = saved.graphIndex.value_or(0);
    const auto distance = [wanted](std::size_t index) { return std::max(index, wanted) - std::min(index, wanted); };
    std::optional<std::size_t> nearest;
    for (std::size_t index = 0; index < document.graphs.size(); ++index) {
        if (graphTitle(document.graphs[index].info) == saved.graphTitle &&
            (!nearest || distance(index) < distance(*nearest)))
            nearest = index;
    }
    return nearest.value_or(document.mainGraph());
}

Entry restoreEntry(const SavedEntry& saved, const GraphModel& model)
{
    if (!saved.node.empty())
        return Entry::of(model.graph.find(saved.node));
    Entry entry = saved.group.empty() ? Entry() : Entry::of(model.tree.find(saved.group));
    const GroupId last = entry.valid() && !saved.lastGroup.empty() ? model.tree.find(saved.lastGroup) : GroupId();
    if (last.valid() && entry.first < last && model.tree.groups[last].parent == model.parentOf(entry))
        entry.last = last;
    return entry;
}

std::vector<Entry> restoreSelection(const SavedView& saved, const GraphModel& model)
{
    std::vector<Entry> entries{restoreEntry(saved.selection, model)};
    for (const SavedEntry& other : saved.alsoSelected)
        entries.push_back(restoreEntry(other, model));
    std::erase(entries, Entry());
    return entries;
}

ViewState restoreView(const SavedView& saved, const GraphModel& model)
{
    ViewState view;
    if (saved.open) {
        const std::unordered_set<std::string_view> paths(saved.open->begin(), saved.open->end());
        for (const GroupId group : model.tree.groups.ids()) {
            if (group != GroupTree::Root && paths.contains(model.tree.groups[group].path))
                view.open.insert(group);
        }
    }
    if (!saved.open || (view.open.empty() && !saved.open->empty()))
        view.open = initialOpenGroups(model);

    const Focus focus{saved.focus, restoreEntry(saved.focusSubject, model), restoreEntry(saved.focusOther, model)};
    if (focus.kind != Focus::Kind::Everything && focus.subject.valid() &&
        (focus.kind != Focus::Kind::Between || focus.other.valid()))
        view.focus = focus;
    return view;
}

} // namespace fxlens
