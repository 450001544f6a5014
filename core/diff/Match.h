#pragma once

#include "core/graph/Graph.h"

#include <stop_token>

namespace fxlens {

/// For each node of `a`, the node of `b` that stands for it, or an invalid id. No node of `b` occurs twice.
///
/// Nodes are matched by wiring, operator, arguments, results, module and source, and not by name. Of two matchings, the
/// one that needs fewer edits to turn `a` into `b` is preferred, but the fewest are not guaranteed. Near-linear and
/// deterministic, on cyclic graphs too. Throws Cancelled when stopped.
[[nodiscard]] Column<NodeId, NodeId> matchNodes(const Graph& a, const Graph& b, const std::stop_token& stop = {});

} // namespace fxlens
