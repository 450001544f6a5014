#include "core/layout/view/OpenGroups.h"

#include <algorithm>

namespace fxlens {
namespace {

constexpr std::size_t FirstPictureBoxes = 30;

bool holdsStack(const GroupTree& tree, GroupId group)
{
    return std::any_of(tree.groups.begin() + group.index + 1, tree.groups.begin() + tree.groups[group].end.index,
                       [](const Group& inner) { return inner.run.valid(); });
}

} // namespace

OpenGroups initialOpenGroups(const GraphModel& model, GroupId top)
{
    const GroupTree& tree = model.tree;
    std::size_t boxesIfFlat = 0;
    for (const GroupId group : IdRange<GroupId>{top.index, tree.groups[top].end.index})
        boxesIfFlat += tree.members[group].size();
    if (boxesIfFlat <= SmallGraph)
        return openToDepth(model, SIZE_MAX, top);

    OpenGroups open = openToDepth(model, 0, top);
    std::vector<Entry> queue = model.entriesOf(top);
    std::size_t boxes = queue.size();
    for (std::size_t at = 0; at < queue.size(); ++at) {
        const GroupId group = queue[at].first;
        if (!group.valid() || queue[at].isStack())
            continue;
        if (tree.groups[group].nodeCount <= tree.groups[top].nodeCount / 2 && !holdsStack(tree, group))
            continue;
        const std::vector<Entry> entries = model.entriesOf(group);
        if (boxes - 1 + entries.size() > FirstPictureBoxes)
            continue;
        boxes += entries.size() - 1;
        open.insert(group);
        queue.insert(queue.end(), entries.begin(), entries.end());
    }
    return open;
}

OpenGroups openToDepth(const GraphModel& model, std::size_t depth, GroupId top)
{
    const auto& groups = model.tree.groups;
    OpenGroups open;
    openPathTo(model, top, open);
    for (const GroupId group : IdRange<GroupId>{top.index + 1, groups[top].end.index}) {
        if (groups[group].depth - groups[top].depth <= depth)
            open.insert(open.end(), group);
    }
    return open;
}

bool openPathTo(const GraphModel& model, GroupId group, OpenGroups& open)
{
    const std::size_t before = open.size();
    for (; group.valid() && group != GroupTree::Root; group = model.tree.groups[group].parent)
        open.insert(group);
    return open.size() != before;
}

} // namespace fxlens
