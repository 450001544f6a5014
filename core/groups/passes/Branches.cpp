#include "core/base/Text.h"
#include "core/graph/Nested.h"
#include "core/groups/passes/Passes.h"

#include <algorithm>

namespace fxlens::grouping {
namespace {

/// The nodes that the `inline` pass made of one branch. They follow one another in the graph.
struct Branch {
    NodeId first;
    NodeId last;
    std::string name;
};

/// Outer branches come before those inside them. A `cond` waits for the last node of each, true before false.
std::vector<Branch> findBranches(const Graph& graph)
{
    std::vector<Branch> branches;
    for (std::size_t index = graph.nodeCount(); index-- > 0;) {
        const NodeId caller(index);
        const auto ends = graph.dependencies(caller);
        if (regionsOf(graph, caller).size() != 2 || ends.size() < 2)
            continue;
        for (const NodeId last : ends.last(2)) {
            const std::string_view name = graph.name(last);
            const std::string_view prefix = name.substr(0, name.rfind('/') + 1);
            NodeId first = last;
            while (first.index > 0 && !prefix.empty() && graph.name(NodeId(first.index - 1)).starts_with(prefix))
                first = NodeId(first.index - 1);
            branches.push_back({first, last, last == ends.back() ? "false branch" : "true branch"});
        }
    }
    return branches;
}

class BranchGrouper
{
public:
    explicit BranchGrouper(Draft& draft)
        : m_draft(draft)
        , m_branches(findBranches(draft.graph))
        , m_paths(m_branches.empty() ? 0 : draft.graph.nodeCount())
    {
        for (const Branch& branch : m_branches) {
            for (const NodeId node : IdRange<NodeId>{branch.first.index, branch.last.index + 1})
                m_paths[node].push_back(&branch);
        }
    }

    /// `group` lies in `level` branches. Recurses over modules and graphs within graphs, both of bounded depth.
    void fold(DraftId group, std::size_t level)
    {
        if (m_branches.empty())
            return;
        const std::vector<Entry> entries = m_draft.groups[group].entries;
        std::vector<Fold> folds;
        const Branch* before = nullptr;
        for (std::size_t at = 0; at < entries.size(); ++at) {
            const Branch* branch = branchOf(entries[at], level);
            if (branch && branch == before)
                folds.back().last = at + 1;
            else if (branch)
                folds.push_back({at, at + 1, branch->name, GroupKind::Source});
            else if (entries[at].isGroup())
                fold(entries[at].group, level);
            before = branch;
        }
        for (const DraftId added : m_draft.fold(group, std::move(folds)))
            fold(added, level + 1);
    }

private:
    /// Null unless all of the entry lies in one branch of that level.
    [[nodiscard]] const Branch* branchOf(Entry entry, std::size_t level) const
    {
        const auto at = [&](Position position) {
            const auto& path = m_paths[m_draft.order[position]];
            return level < path.size() ? path[level] : nullptr;
        };
        const Branch* branch = at(m_draft.beginOf(entry));
        for (Position position = m_draft.beginOf(entry); branch && position < m_draft.endOf(entry); ++position)
            branch = at(position) == branch ? branch : nullptr;
        return branch;
    }

    Draft& m_draft;
    const std::vector<Branch> m_branches;
    Column<NodeId, std::vector<const Branch*>> m_paths; ///< The branches around each node, outermost first.
};

} // namespace

void groupBranches(Draft& draft)
{
    if (draft.graph.info.inlining)
        BranchGrouper(draft).fold(Draft::Root, 0);
}

} // namespace fxlens::grouping
