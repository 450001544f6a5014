#include "core/base/Error.h"
#include "core/groups/passes/Passes.h"
#include "core/groups/passes/ProgramOrder.h"

#include <algorithm>

namespace fxlens::grouping {
namespace {

/// Turns the modules of nodes into groups, one level at a time.
class ModuleGrouper
{
public:
    explicit ModuleGrouper(Draft& draft)
        : m_draft(draft)
        , m_itemOfModule(draft.modules.size())
    {
    }

    /// Recurses over the depth of modules, which ModuleTree bounds. `depth` is that of the group's module.
    void fill(DraftId group, std::uint32_t depth)
    {
        throwIfStopped(m_draft.stop);
        const Position begin = m_draft.groups[group].begin;
        const Position end = m_draft.groups[group].end;
        gather(begin, end, depth);

        std::vector<Entry> entries;
        for (Position at = begin; at < end;) {
            const ModuleId child = childAt(at, depth);
            const Position first = at++;
            while (child.valid() && at < end && childAt(at, depth) == child)
                ++at;
            if (at - first == 1) {
                entries.push_back({m_draft.order[first]});
                continue;
            }
            const DraftId id =
                m_draft.groups.add({std::string(m_draft.modules[child].name), GroupKind::Module, first, at});
            entries.push_back({.group = id});
            fill(id, depth + 1);
        }
        m_draft.groups[group].entries = std::move(entries);
    }

private:
    /// The module one below `depth` that holds a node. Invalid if the node lies no deeper than `depth`.
    [[nodiscard]] ModuleId childAt(Position at, std::uint32_t depth) const
    {
        const ModuleId module = m_draft.moduleOf[m_draft.order[at]];
        return m_draft.modules[module].depth > depth ? m_draft.modules.ancestor(module, depth + 1) : ModuleId();
    }

    /// Reorders an interval so that each child module is contiguous, except those that need each other.
    void gather(Position begin, Position end, std::uint32_t depth)
    {
        std::vector<ItemId> items; // For each position, its child module or an item of its own.
        std::vector<ModuleId> children;
        std::size_t itemCount = 0;
        bool isScattered = false;
        for (Position at = begin; at < end; ++at) {
            const ModuleId child = childAt(at, depth);
            if (!child.valid()) {
                items.emplace_back(itemCount++);
                continue;
            }
            ItemId& item = m_itemOfModule[child];
            if (!item.valid()) {
                item = ItemId(itemCount++);
                children.push_back(child);
            } else if (item != items.back()) {
                isScattered = true;
            }
            items.push_back(item);
        }
        for (const ModuleId child : children)
            m_itemOfModule[child] = {};
        if (isScattered)
            sortByItem(begin, items, itemCount);
    }

    void sortByItem(Position begin, const std::vector<ItemId>& items, std::size_t itemCount)
    {
        std::vector<std::pair<ItemId, ItemId>> needs;
        for (Position offset = 0; offset < items.size(); ++offset) {
            const NodeId node = m_draft.order[begin + offset];
            for (const auto producers : {m_draft.graph.inputs(node), m_draft.graph.dependencies(node)}) {
                for (const NodeId producer : producers) {
                    // An edge that points backward is on a real cycle, and may go on doing so.
                    const Position from = m_draft.positions[producer];
                    if (from >= begin && from < begin + offset && items[from - begin] != items[offset])
                        needs.emplace_back(items[offset], items[from - begin]);
                }
            }
        }

        const auto ranks = rankComponents({itemCount, needs});
        std::vector<std::pair<ItemId, NodeId>> ranked;
        for (Position offset = 0; offset < items.size(); ++offset)
            ranked.emplace_back(ItemId(ranks[items[offset]]), m_draft.order[begin + offset]);
        const Rows<ItemId, NodeId> sorted(itemCount, ranked);
        for (const NodeId node : sorted.items()) {
            m_draft.order[begin] = node;
            m_draft.positions[node] = begin++;
        }
    }

    Draft& m_draft;
    Column<ModuleId, ItemId> m_itemOfModule;
};

} // namespace

bool readModules(Draft& draft)
{
    std::string_view lastPath;
    ModuleId lastModule = ModuleTree::Root;
    for (const NodeId node : draft.order) {
        const std::string_view path = draft.graph.module(node);
        const auto inputs = draft.graph.inputs(node);
        if (!path.empty()) {
            if (path != lastPath)
                lastModule = draft.modules.add(lastPath = path);
            draft.moduleOf[node] = lastModule;
        } else if (inputs.size() == 1 && draft.facts.operation(node).name == "getitem" &&
                   draft.graph.outputs(inputs[0]).size() > 1) {
            draft.moduleOf[node] = draft.moduleOf[inputs[0]];
        }
    }
    return draft.modules.size() > 1;
}

void groupModules(Draft& draft)
{
    ModuleGrouper grouper(draft);
    const Position end = draft.groups[Draft::Root].end;
    if (draft.backwardStart == end) {
        grouper.fill(Draft::Root, 0);
        return;
    }
    for (const DraftId phase : {draft.groups.add({"forward", GroupKind::Phase, 0, draft.backwardStart}),
                                draft.groups.add({"backward", GroupKind::Phase, draft.backwardStart, end})}) {
        draft.groups[Draft::Root].entries.push_back({.group = phase});
        grouper.fill(phase, 0);
    }
}

} // namespace fxlens::grouping
