#pragma once

#include "core/groups/passes/ModuleTree.h"
#include "core/groups/passes/NodeFacts.h"

namespace fxlens::grouping {

using DraftId = Id<struct DraftTag>;
/// A place in the program's order.
using Position = std::uint32_t;

/// A node or a group, as its parent lists it.
struct Entry {
    NodeId node;
    DraftId group;

    [[nodiscard]] bool isGroup() const { return group.valid(); }
};

struct DraftGroup {
    std::string name;
    GroupKind kind = GroupKind::Module;
    Position begin = 0; ///< It holds the Body nodes from here
    Position end = 0;   ///< up to here.
    std::vector<Entry> entries;
    bool continuesRun = false; ///< It equals the entry before it.
};

/// The entries from `first` up to `last` of some group, which are to become a group of their own.
struct Fold {
    std::size_t first = 0;
    std::size_t last = 0;
    std::string name;
    GroupKind kind = GroupKind::Stretch;
};

/// The tree while the passes work on it. Every group is an interval of the program's order.
struct Draft {
    static constexpr DraftId Root{0};
    static constexpr Position Nowhere = UINT32_MAX;

    /// Starts with a root that has no entries.
    Draft(const Graph& source, std::stop_token stopToken);

    const Graph& graph;
    const std::stop_token stop;
    const NodeFacts facts;
    std::vector<NodeId> order;
    Column<NodeId, Position> positions; ///< Nowhere unless the node is in `order`.
    Position backwardStart;             ///< The end of the order, unless the graph is a joint one.
    ModuleTree modules;
    Column<NodeId, ModuleId> moduleOf;
    Column<DraftId, DraftGroup> groups; ///< Includes those that were dropped from the tree.

    [[nodiscard]] Position beginOf(Entry entry) const;
    [[nodiscard]] Position endOf(Entry entry) const;
    /// The groups in the tree, each before those inside it.
    [[nodiscard]] std::vector<DraftId> preorder() const;
    /// `arange … where`, after the first and last node in some entries.
    [[nodiscard]] std::string stretchName(Entry first, Entry last) const;
    /// Makes a group of each fold. The folds are in order and do not overlap. Returns the new groups.
    IdRange<DraftId> fold(DraftId parent, std::vector<Fold> folds);
};

/// For each cut from just before `begin` to just before `end`, both included, counts the values that cross it to a
/// user at most `reach` places after their producer. Blocks of a model meet where few values cross; long-lived ones,
/// such as masks and saved activations, cross everywhere. Linear in the edges within `reach` of the interval.
[[nodiscard]] std::vector<std::int32_t> liveValues(const Draft& draft, Position begin, Position end, Position reach);

} // namespace fxlens::grouping
