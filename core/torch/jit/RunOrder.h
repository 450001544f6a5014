#pragma once

#include "core/torch/jit/Program.h"

namespace fxlens::fusion {

/// When the nodes of a graph run, which of them matter, and which may share storage. Near-linear.
struct RunOrder {
    RunOrder(const NodeFacts& facts, const std::vector<Edge>& addedDependencies);

    /// The inputs and the dependencies of each node.
    Rows<NodeId, NodeId> needs;
    /// True for the nodes at either end of a dependency.
    Column<NodeId, bool> isOrdered;
    /// Producers first, and otherwise as in the file. Nodes on a cycle or after one are left out.
    std::vector<NodeId> order;
    /// False for a node that nothing observes.
    Column<NodeId, bool> alive;
    /// Equal for nodes whose results may share storage. As in TorchScript's alias analysis, all inputs may, and so
    /// may whatever has been in a list.
    Column<NodeId, NodeId> storages;
    /// These two are by storage.
    Column<NodeId, bool> isWritten;
    Column<NodeId, bool> escapes;
};

} // namespace fxlens::fusion
