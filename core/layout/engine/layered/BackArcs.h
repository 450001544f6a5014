#pragma once

#include "core/layout/engine/layered/FlatGraph.h"

namespace fxlens::layered {

/// Marks the arcs to draw upward, self-loops among them. Reversing the others that are marked leaves no cycle.
/// Only arcs on a cycle are marked: those that prefer it, then those that return to the earliest vertex.
/// O(V + E), iterative.
[[nodiscard]] Column<ArcId, bool> findBackArcs(const FlatGraph& graph);

} // namespace fxlens::layered
