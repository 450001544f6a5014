#pragma once

#include "core/layout/engine/layered/Layering.h"

#include <stop_token>

namespace fxlens::layered {

/// For each vertex, the hop above it that is to be vertical, or none. No two share a vertex's top or bottom, and none
/// crosses another or a segment.
using Alignment = Column<VertexId, HopId>;

struct Alignments {
    Alignment left;
    Alignment right;
};

/// Straightens the hops on the longest paths, so that a model's trunk is a line and parameters and skip connections
/// come in from the side. Where several hops at a vertex are equally good, the middle one wins; of two in the middle,
/// each alignment takes its own side. O(E log V).
[[nodiscard]] Alignments alignHops(const Layering& layering, const Positions& positions, const std::stop_token& stop);

} // namespace fxlens::layered
