#pragma once

#include "core/compute/Engine.h"

namespace fxlens::compute {

/// The cyclic components of a part of a graph, by Tarjan's algorithm with an explicit stack. Linear time.
/// `edges` numbers the part's nodes from 0, and `originals`, which rises, gives the numbers that the result uses.
[[nodiscard]] Components tarjan(const Edges& edges, std::span<const Index> originals);

} // namespace fxlens::compute
