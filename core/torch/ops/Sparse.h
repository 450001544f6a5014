#pragma once

#include "core/torch/ops/Rules.h"

namespace fxlens::memory {

/// Marks the nodes that give a sparse tensor, or may. Printed text shows one like a dense tensor, so it is told by the
/// operators that make or take it, and by strides that are all 0 on a tensor that is no view. Linear time.
[[nodiscard]] Column<NodeId, bool> findSparse(const Graph& graph, const Operators& operators, const Rules& rules);

} // namespace fxlens::memory
