#pragma once

#include "ui/scene/ScenePainter.h"

namespace fxlens {

// For a camera that is too far away for the text of the drawing. What these write keeps a size that can be read, and
// there is less of it the farther the camera is. They paint in pixels, with a painter that is not scaled.

/// Paints the boxes, with as many of their rows as there is room for if the camera shows names.
void paintFarBoxes(const PaintContext& context, std::span<const BoxId> boxes);

/// Paints the titles of frames, and the badges and labels of links that find a free place.
void paintFarLabels(const PaintContext& context, std::span<const BoxId> frames, std::span<const BoxId> boxes);

/// Names the largest things in view, as a map does: beside the drawing if there is room, and otherwise on it.
void paintLandmarks(const PaintContext& context, std::span<const BoxId> frames);

} // namespace fxlens
