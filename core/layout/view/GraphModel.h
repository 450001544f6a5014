#pragma once

#include "core/graph/Catalogue.h"
#include "core/graph/Document.h"
#include "core/groups/GroupTree.h"
#include "core/groups/ParameterPath.h"

#include <memory>

namespace fxlens {

/// Something directly inside a group: a node, or the groups from `first` to `last`, which are one group or a stack.
struct Entry {
    NodeId node;
    GroupId first;
    GroupId last;

    [[nodiscard]] static Entry of(NodeId node) { return {.node = node}; }
    [[nodiscard]] static Entry of(GroupId group) { return {.first = group, .last = group}; }
    [[nodiscard]] bool valid() const { return node.valid() || first.valid(); }
    [[nodiscard]] bool isStack() const { return first != last; }
    bool operator==(const Entry&) const = default;
};

/// A graph with no more boxes than this opens with all of them in view.
constexpr std::size_t SmallGraph = 50;

/// The groups that a drawing shows: only the modules of a small graph, and all that can be found in a large one.
[[nodiscard]] GroupTree findDrawnGroups(const Graph& graph, const std::stop_token& stop = {});

/// One graph of a document with its groups and operators: all that depends on neither the settings nor the view.
class GraphModel
{
public:
    /// Without `grouped`, the tree has only its root. Throws Cancelled when stopped.
    GraphModel(const std::shared_ptr<const Document>& document, std::size_t index, bool grouped,
               const std::stop_token& stop = {});
    GraphModel(std::shared_ptr<const Document> document, std::size_t index, GroupTree groups);

    const std::shared_ptr<const Document> document;
    const std::size_t index;
    const Graph& graph;
    const GroupTree tree;
    const Operators operators;
    const std::shared_ptr<const ParameterPaths> parameters;

    /// What is directly inside a group, in program order, without chips. Each run is one entry.
    [[nodiscard]] std::vector<Entry> entriesOf(GroupId group) const;
    /// The groups that an entry stands for.
    [[nodiscard]] std::span<const GroupId> groupsOf(const Entry& entry) const;
    /// The group that an entry is directly inside; invalid for the root.
    [[nodiscard]] GroupId parentOf(const Entry& entry) const;
    [[nodiscard]] bool holds(const Entry& entry, NodeId node) const;
    [[nodiscard]] std::size_t nodeCountOf(const Entry& entry) const;
    /// The nodes that the entries are or hold, in file order. Chips count only where they are entries.
    [[nodiscard]] std::vector<NodeId> nodesOf(std::span<const Entry> entries) const;
    /// A node's name, a group's, or `layers.0–16`.
    [[nodiscard]] std::string nameOf(const Entry& entry) const;
    /// The node itself, or the user that it is a chip on.
    [[nodiscard]] NodeId hostOf(NodeId node) const
    {
        return tree.chipOwner[node].valid() ? tree.chipOwner[node] : node;
    }

private:
    Column<GroupId, NodeId> m_firstNodes;
};

} // namespace fxlens
