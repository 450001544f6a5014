#pragma once

#include "core/layout/engine/layered/FlatGraph.h"

#include <stop_token>

namespace fxlens::layered {

/// Ranks the vertices so that `back` arcs point up and the others down, with a small total length.
///
/// Network simplex (Gansner, Koutsofios, North and Vo) on a work budget linear in the graph. Small subtrees move
/// first, so parameters, side chains and dead ends settle even if the budget runs out. Ranks may be negative.
[[nodiscard]] Column<VertexId, int> rankVertices(const FlatGraph& graph, const Column<ArcId, bool>& back,
                                                 const std::stop_token& stop);

} // namespace fxlens::layered
