#pragma once

#include "ui/scene/ScenePainter.h"

namespace fxlens {

/// The leaders go under the boxes, and the notes over everything.
void paintLeaders(const PaintContext& context);
void paintNotes(const PaintContext& context);

} // namespace fxlens
