#pragma once

namespace fxlens {

class Canvas;

/// Puts the breadcrumb, the legend and the minimap on a canvas, which owns them and keeps its picture clear of them.
void addOverlays(Canvas& canvas);

} // namespace fxlens
