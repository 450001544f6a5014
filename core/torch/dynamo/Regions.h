#pragma once

#include "core/torch/dynamo/Matches.h"
#include "core/torch/dynamo/Prediction.h"

namespace fxlens::dynamo {

/// Follows Dynamo through the calls of a graph, as torch 2.14 behaves:
///
/// - A function without a break is one graph, with all that it calls.
/// - Otherwise it is cut into *pieces* at each step that leads to a break. That step runs eagerly, and each function
///   that eager code calls is compiled by itself in the same way, unless it is one that Dynamo skips.
/// - A comprehension is cut out as a whole.
/// - In a loop Dynamo gives up on the piece, for good, and the rest of the function runs eagerly.
/// - In a `try`, or a `with` that it cannot enter again, it keeps what came before the statement if that is two
///   nodes or more. The rest of the function runs eagerly.
///
/// Leaves the crossing tensors of the breaks empty. Iterative, and near-linear in the nodes and calls.
[[nodiscard]] Prediction findRegions(const Graph& graph, const CallTree& tree, const Matches& matches);

} // namespace fxlens::dynamo
