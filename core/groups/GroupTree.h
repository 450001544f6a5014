#pragma once

#include "core/graph/Graph.h"

#include <stop_token>

namespace fxlens {

class ParameterPaths;

using GroupId = Id<struct GroupTag>;
using ModuleId = Id<struct ModuleTag>;

/// Where a group and its name come from.
enum class GroupKind : std::uint8_t {
    Module,  ///< A module that the file names, in a module path or in the names of parameters. The root too.
    Phase,   ///< The `forward` or `backward` half of a joint graph.
    Block,   ///< One round of a pattern that repeats: `block 3`, `experts.3 block`.
    Source,  ///< The nodes of one function or a few source lines: `repeat_kv()`, `model.py:64–67`.
    Stretch, ///< Nodes that merely follow one another: `arange … where`.
    Inputs,  ///< Inputs that are too many to show.
};

/// A module of the model, or a stretch of nodes that reads as one.
struct Group {
    std::string name; ///< As shown beside its siblings: `self_attn`, `layers.17`, `block 3`.
    std::string path; ///< Unique in the tree, and dotted: `model.layers.17.self_attn`. Empty for the root.
    GroupId parent;
    GroupId end; ///< Ids are in preorder, and this is the one after the last group inside this one.
    /// Equal siblings that follow one another form a *run*, which is drawn as one stack. This is the first group
    /// of the run, or invalid if the group is in none.
    GroupId run;
    std::uint32_t depth = 0;     ///< 0 for the root.
    std::uint32_t nodeCount = 0; ///< At any depth, chips included.
    GroupKind kind = GroupKind::Module;
};

/// The groups of one graph. Each node lies directly in one group, and folding groups makes no false cycle.
struct GroupTree {
    static constexpr GroupId Root{0};

    Column<GroupId, Group> groups;
    Rows<GroupId, GroupId> children; ///< In program order.
    Rows<GroupId, NodeId> members;   ///< The nodes directly in a group, in file order, without chips.
    Column<NodeId, GroupId> groupOf;

    /// A parameter, buffer or constant with one user is a *chip* on that user, and lies in the user's group.
    Column<NodeId, NodeId> chipOwner; ///< Invalid unless the node is a chip.
    Rows<NodeId, NodeId> chips;       ///< In argument order.

    /// The innermost module of each node, given or recovered, even where that module is too small to be a group.
    Column<NodeId, ModuleId> moduleOf;
    Column<ModuleId, std::string> modulePaths;
    std::shared_ptr<const ParameterPaths> parameters; ///< Null unless finding the groups needed them.

    /// The dotted path of a node's innermost module. Empty if it has none.
    [[nodiscard]] std::string_view modulePath(NodeId node) const { return modulePaths[moduleOf[node]]; }
    [[nodiscard]] bool contains(GroupId outer, GroupId inner) const
    {
        return outer <= inner && inner < groups[outer].end;
    }
    /// The group with this path, else the first whose path ends with it after a dot. Invalid if there is none.
    [[nodiscard]] GroupId find(std::string_view path) const;
    /// The name for the part of a run from `first` to `last`: `layers.0–16`.
    [[nodiscard]] std::string stackName(GroupId first, GroupId last) const;
};

/// Takes the groups from the file's module paths, or recovers them from names, source lines and repetition.
/// Near-linear and deterministic. Throws Cancelled when stopped.
[[nodiscard]] GroupTree findGroups(const Graph& graph, const std::stop_token& stop = {});

/// Only the groups that are modules, for a graph so small that made-up ones would be clutter.
[[nodiscard]] GroupTree findModules(const Graph& graph);

/// A tree with only the root, and no chips.
[[nodiscard]] GroupTree noGroups(const Graph& graph);

} // namespace fxlens
