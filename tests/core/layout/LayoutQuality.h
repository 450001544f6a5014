#pragma once

#include "core/layout/engine/Geometry.h"

#include <cstddef>
#include <vector>

/// Measures a flat drawing from its geometry alone, whichever engine made it.
namespace fxlens::quality {

struct Edge {
    std::size_t from = 0; ///< An index into the boxes.
    std::size_t to = 0;
    std::vector<Point> points; ///< A polyline.
};

/// The pairs of edges that share no box and that cross, touch or run on top of each other. A pair counts once.
[[nodiscard]] std::size_t crossingPairs(const std::vector<Edge>& edges);

/// The pairs of boxes whose insides overlap.
[[nodiscard]] std::size_t overlappingBoxes(const std::vector<Rect>& boxes);

/// The pairs of an edge and a box through whose inside it passes. An edge's own two boxes count too.
[[nodiscard]] std::size_t edgesThroughBoxes(const std::vector<Rect>& boxes, const std::vector<Edge>& edges);

} // namespace fxlens::quality
