#pragma once

#include "core/layout/engine/layered/Layering.h"

#include <stop_token>

namespace fxlens::layered {

/// The x of each vertex's centre, keeping the order and the spacing within every rank.
///
/// After Brandes and Köpf, with the class shifts of the erratum by Brandes, Walter and Zink: a drawing packed to the
/// left and one packed to the right are averaged. Runs then slide toward their neighbours. O(E log V), iterative.
[[nodiscard]] Column<VertexId, double> placeVertices(const Layering& layering, const Positions& positions,
                                                     const std::stop_token& stop);

} // namespace fxlens::layered
