#pragma once

#include "core/layout/engine/Geometry.h"

#include <span>
#include <vector>

namespace fxlens {

/// A route of cubic Bézier curves (3n + 1 points) as a polyline that stays within about half a pixel of it.
/// A straight curve adds only its end point.
[[nodiscard]] std::vector<Point> flatten(std::span<const Point> route);

} // namespace fxlens
