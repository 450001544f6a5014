#pragma once

#include "ui/scene/ScenePainter.h"

class QPainterPath;

namespace fxlens {

/// Paints the visible links with their arrowheads, and the whole course of each stubbed link of the selected box.
void paintLinks(const PaintContext& context);

[[nodiscard]] QPainterPath pathOf(std::span<const Point> route, const Camera& camera);
/// The point halfway along a route.
[[nodiscard]] Point middleOf(std::span<const Point> route);

} // namespace fxlens
