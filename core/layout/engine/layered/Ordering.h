#pragma once

#include "core/layout/engine/layered/Layering.h"

#include <stop_token>

namespace fxlens::layered {

/// Orders the vertices from left to right, with few crossings and, where that costs none, with arguments in order.
/// One order serves all ranks, so segments never cross each other. O(E log V), plus a work budget linear in the graph.
[[nodiscard]] Positions orderVertices(const Layering& layering, const std::stop_token& stop);

} // namespace fxlens::layered
