#pragma once

#include "core/graph/Graph.h"

namespace fxlens {

/// A graph as a `.pt2` stores it: no node picks one result of another, or fetches a nested graph.
struct WithoutPlumbing {
    /// Linear.
    explicit WithoutPlumbing(const Graph& original);

    Graph graph;
    Column<NodeId, NodeId> originals; ///< For each of its nodes.
};

/// Whether one graph has such nodes, and the other does without by naming results and nested graphs in its arguments.
[[nodiscard]] bool differInPlumbing(const Graph& a, const Graph& b);

} // namespace fxlens
