#include "core/groups/passes/Passes.h"

#include <algorithm>

// These nodes have no producers. So they make no false cycle at the front of a group that holds their first user.
namespace fxlens::grouping {
namespace {

/// More inputs than this in one group fold into one box.
constexpr std::size_t MaxShown = 8;
constexpr std::size_t MaxShownUnused = 2;
/// A parameter with up to this many users goes with the first, if it would be one of a crowd otherwise.
constexpr std::size_t FewUsers = 4;

/// Finds the groups that hold the users of a node.
class Homes
{
public:
    struct Choice {
        DraftId ofFirstUser; ///< Invalid if no Body node uses it.
        DraftId ofAllUsers;
    };

    explicit Homes(const Draft& draft)
        : m_draft(draft)
        , m_parents(draft.groups.size())
        , m_groupAt(draft.order.size())
    {
        for (const DraftId group : draft.preorder()) {
            for (const Entry entry : draft.groups[group].entries)
                (entry.isGroup() ? m_parents[entry.group] : m_groupAt[draft.positions[entry.node]]) = group;
        }
    }

    [[nodiscard]] Choice of(NodeId node) const
    {
        Position first = Draft::Nowhere;
        Position last = 0;
        for (const NodeId user : m_draft.graph.users(node)) {
            if (const Position at = m_draft.positions[user]; at != Draft::Nowhere) {
                first = std::min(first, at);
                last = std::max(last, at);
            }
        }
        if (first == Draft::Nowhere)
            return {};
        DraftId common = m_groupAt[first];
        while (m_draft.groups[common].end <= last)
            common = m_parents[common];
        return {m_groupAt[first], common};
    }

private:
    const Draft& m_draft;
    Column<DraftId, DraftId> m_parents;
    std::vector<DraftId> m_groupAt;
};

/// Puts nodes at the front of a group: in one box if they are more than `maxShown`.
void prepend(Draft& draft, DraftId group, std::span<const NodeId> nodes, std::size_t maxShown, const char* name)
{
    std::vector<Entry> added;
    for (const NodeId node : nodes)
        added.push_back({node});
    if (added.size() > maxShown)
        added = {{.group = draft.groups.add({.name = name, .kind = GroupKind::Inputs, .entries = added})}};
    auto& entries = draft.groups[group].entries;
    entries.insert(entries.begin(), added.begin(), added.end());
}

} // namespace

void placeInputs(Draft& draft)
{
    const Homes homes(draft);
    std::vector<NodeId> inputs;
    std::vector<NodeId> unused;
    std::vector<std::pair<NodeId, Homes::Choice>> shared;
    Column<DraftId, std::size_t> crowds(draft.groups.size());
    for (const NodeId node : draft.graph.nodes()) {
        const Role role = draft.facts.role(node);
        if (role == Role::Output) {
            draft.groups[Draft::Root].entries.push_back({node});
        } else if (role == Role::Input) {
            inputs.push_back(node);
        } else if (role == Role::Parameter && draft.graph.users(node).empty()) {
            unused.push_back(node);
        } else if (role == Role::Parameter && !draft.facts.chipOwner(node).valid()) {
            Homes::Choice choice = homes.of(node);
            if (!choice.ofFirstUser.valid())
                choice = {Draft::Root, Draft::Root};
            shared.emplace_back(node, choice);
            ++crowds[choice.ofAllUsers];
        }
    }

    std::vector<std::pair<DraftId, NodeId>> placed;
    for (const auto& [node, choice] : shared) {
        const bool staysWithFirst = crowds[choice.ofAllUsers] > 2 && draft.graph.users(node).size() <= FewUsers;
        placed.emplace_back(staysWithFirst ? choice.ofFirstUser : choice.ofAllUsers, node);
    }
    const Rows<DraftId, NodeId> byGroup(crowds.size(), placed);
    prepend(draft, Draft::Root, unused, MaxShownUnused, "unused inputs");
    for (const DraftId group : crowds.ids())
        prepend(draft, group, byGroup[group], MaxShown, "inputs");
    prepend(draft, Draft::Root, inputs, SIZE_MAX, "");
}

} // namespace fxlens::grouping
