#include "core/base/Text.h"
#include "core/groups/passes/Passes.h"

#include <unordered_map>

namespace fxlens::grouping {
namespace {

/// Hands out a path, adding `@2`, `@3` and so on to one that is taken. `uses` counts the claims to each.
std::string claimPath(std::unordered_map<std::string, std::uint32_t>& uses, const std::string& wanted)
{
    std::uint32_t& count = uses[wanted];
    if (++count == 1)
        return wanted;
    for (;; ++count) {
        if (std::string path = concat(wanted, "@", std::to_string(count)); ++uses[path] == 1)
            return path;
    }
}

/// The group whose path that of `group` extends. Groups that we made up leave the paths of modules alone, except
/// that `backward` tells a module's two halves apart.
GroupId pathBase(const GroupTree& tree, const Group& group)
{
    for (GroupId base = group.parent;; base = tree.groups[base].parent) {
        const Group& outer = tree.groups[base];
        if (outer.kind == GroupKind::Module || (outer.kind == GroupKind::Phase && outer.name == "backward") ||
            (group.kind != GroupKind::Module && outer.kind != GroupKind::Stretch))
            return base;
    }
}

/// Adds the groups in preorder, and sets the group of each node that is not a chip.
void addGroups(Draft& draft, GroupTree& tree)
{
    const std::vector<DraftId> drafts = draft.preorder();
    Column<DraftId, GroupId> ids(draft.groups.size());
    for (std::size_t index = 0; index < drafts.size(); ++index)
        ids[drafts[index]] = GroupId(index);

    tree.groups.resize(drafts.size());
    std::unordered_map<std::string, std::uint32_t> pathUses;
    for (const GroupId id : tree.groups.ids()) {
        DraftGroup& source = draft.groups[drafts[id.index]];
        Group& group = tree.groups[id];
        group.name = std::move(source.name);
        group.kind = source.kind;
        if (group.parent.valid()) {
            const std::string& base = tree.groups[pathBase(tree, group)].path;
            group.path = claimPath(pathUses, concat(base, base.empty() ? "" : ".", group.name));
        }

        GroupId runStart;
        for (const Entry entry : source.entries) {
            if (!entry.isGroup()) {
                tree.groupOf[entry.node] = id;
                continue;
            }
            Group& child = tree.groups[ids[entry.group]];
            child.parent = id;
            child.depth = group.depth + 1;
            if (draft.groups[entry.group].continuesRun)
                child.run = tree.groups[runStart].run = runStart;
            else
                runStart = ids[entry.group];
            tree.children.append(ids[entry.group]);
        }
        tree.children.endRow();
    }
}

void addNodes(const Draft& draft, GroupTree& tree)
{
    std::vector<std::pair<GroupId, NodeId>> members;
    for (const NodeId node : draft.graph.nodes()) {
        const NodeId owner = tree.chipOwner[node] = draft.facts.chipOwner(node);
        if (owner.valid()) {
            tree.groupOf[node] = tree.groupOf[owner];
            tree.moduleOf[node] = tree.moduleOf[owner];
        } else {
            members.emplace_back(tree.groupOf[node], node);
        }
        ++tree.groups[tree.groupOf[node]].nodeCount;
        for (const NodeId input : draft.graph.inputs(node)) {
            if (draft.facts.chipOwner(input).valid())
                tree.chips.append(input);
        }
        tree.chips.endRow();
    }
    tree.members = {tree.groups.size(), members};
}

void addTotals(GroupTree& tree)
{
    for (std::size_t index = tree.groups.size(); index-- > 0;) {
        const GroupId id(index);
        Group& group = tree.groups[id];
        const auto children = tree.children[id];
        group.end = children.empty() ? GroupId(index + 1) : tree.groups[children.back()].end;
        if (group.parent.valid())
            tree.groups[group.parent].nodeCount += group.nodeCount;
    }
}

} // namespace

GroupTree finish(Draft& draft)
{
    GroupTree tree;
    tree.groupOf.resize(draft.graph.nodeCount());
    tree.chipOwner.resize(draft.graph.nodeCount());
    tree.moduleOf = std::move(draft.moduleOf);
    for (const ModuleId module : draft.modules.ids())
        tree.modulePaths.emplace_back(draft.modules[module].path);
    addGroups(draft, tree);
    addNodes(draft, tree);
    addTotals(tree);
    return tree;
}

} // namespace fxlens::grouping
