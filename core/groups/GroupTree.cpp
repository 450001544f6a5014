#include "core/groups/GroupTree.h"

#include "core/base/Text.h"

#include <algorithm>

namespace fxlens {

GroupId GroupTree::find(std::string_view path) const
{
    GroupId bySuffix;
    for (const GroupId id : groups.ids()) {
        const std::string& own = groups[id].path;
        if (own == path)
            return id;
        if (!bySuffix.valid() && own.size() > path.size() && own.ends_with(path) &&
            own[own.size() - path.size() - 1] == '.')
            bySuffix = id;
    }
    const auto byName = std::ranges::find_if(
        groups, [&](const Group& group) { return group.kind == GroupKind::Block && group.name == path; });
    return bySuffix.valid() || byName == groups.end() ? bySuffix
                                                      : GroupId(static_cast<std::size_t>(byName - groups.begin()));
}

std::string GroupTree::stackName(GroupId first, GroupId last) const
{
    const std::string_view from = groups[first].name;
    const std::string_view to = groups[last].name;
    if (from == to)
        return std::string(from);

    auto start =
        static_cast<std::size_t>(std::mismatch(from.begin(), from.end(), to.begin(), to.end()).first - from.begin());
    while (start > 0 && isDigit(from[start - 1]))
        --start;
    const auto numberEnd = [start](std::string_view name) {
        return std::min(name.find_first_not_of("0123456789", start), name.size());
    };
    const std::size_t fromEnd = numberEnd(from);
    const std::size_t toEnd = numberEnd(to);
    if (fromEnd == start || toEnd == start || from.substr(fromEnd) != to.substr(toEnd))
        return concat(from, " – ", to);
    return concat(from.substr(0, fromEnd), "–", to.substr(start));
}

GroupTree noGroups(const Graph& graph)
{
    const std::size_t count = graph.nodeCount();
    GroupTree tree;
    tree.groups.add({.end = GroupId(1), .nodeCount = static_cast<std::uint32_t>(count)});
    tree.children.endRow();
    for (const NodeId node : graph.nodes()) {
        tree.members.append(node);
        tree.chips.endRow();
    }
    tree.members.endRow();
    tree.groupOf.assign(count, GroupTree::Root);
    tree.chipOwner.resize(count);
    tree.moduleOf.assign(count, tree.modulePaths.add({}));
    return tree;
}

} // namespace fxlens
