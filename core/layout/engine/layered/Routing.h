#pragma once

#include "core/layout/engine/layered/Layering.h"

#include <stop_token>

namespace fxlens::layered {

/// Finishes the drawing of a part whose vertices have their x.
/// Routes bend only in the gaps, where there are no boxes, and a gap grows with the distance that its hops travel.
[[nodiscard]] FlatDrawing routeArcs(const FlatGraph& graph, const Layering& layering, Column<VertexId, double> xs,
                                    const std::stop_token& stop);

} // namespace fxlens::layered
