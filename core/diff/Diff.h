#pragma once

#include "core/diff/Aspect.h"
#include "core/graph/Graph.h"

#include <stop_token>

namespace fxlens {

/// `operator`, `argument`, `input`, `shape`, `dtype`, `device`, `placement`, `order`
[[nodiscard]] std::string_view aspectName(Aspect aspect);

/// One aspect of a node, as each graph has it.
struct Detail {
    Aspect aspect = Aspect::Operator;
    std::string a;
    std::string b;
};

struct Change {
    NodeId a;
    NodeId b;
    std::vector<Detail> details; ///< At least one, in the order of Aspect.

    /// `shape, dtype`
    [[nodiscard]] std::string aspects() const;
    /// `shape [2, 8] → [4, 8]; dtype float32 → bfloat16`
    [[nodiscard]] std::string text() const;
};

/// How graph B differs from graph A.
struct Diff {
    Column<NodeId, NodeId> inB;  ///< For each node of A, as `matchNodes` gives it.
    Column<NodeId, NodeId> inA;  ///< The same, the other way round.
    std::vector<NodeId> added;   ///< Nodes of B, in its order.
    std::vector<NodeId> removed; ///< Nodes of A, in its order.
    std::vector<Change> changed; ///< In the order of B.

    [[nodiscard]] bool empty() const { return added.empty() && removed.empty() && changed.empty(); }
    /// `2 added · 1 changed`, or `no differences`.
    [[nodiscard]] std::string summary() const;
};

/// What only one graph says about a node is no difference. Nor has a node changed if its input only passes through
/// nodes that were added or removed. A `getitem` or `get_attr` that the other format does without has no partner, and
/// is neither added nor removed. Near-linear. Throws Cancelled when stopped.
[[nodiscard]] Diff diffGraphs(const Graph& a, const Graph& b, const std::stop_token& stop = {});

/// For each node of `a`, the node of `b` that stands for it, or an invalid id. No node of `b` occurs twice.
///
/// Nodes are matched by wiring, operator, arguments, results, module and source, and not by name. Of two matchings, the
/// one that needs fewer edits to turn `a` into `b` is preferred, but the fewest are not guaranteed. Near-linear and
/// deterministic, on cyclic graphs too. Throws Cancelled when stopped.
[[nodiscard]] Column<NodeId, NodeId> matchNodes(const Graph& a, const Graph& b, const std::stop_token& stop = {});

} // namespace fxlens
