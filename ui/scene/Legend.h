#pragma once

#include "ui/scene/Theme.h"

#include <QPointF>

class QPainter;

namespace fxlens {

/// The legend is a line of text that wraps at `width`. Both measures are 0 if the marks have none.
[[nodiscard]] double legendStripWidth(const Marks& marks);
[[nodiscard]] double legendStripHeight(const Marks& marks, double width);
void paintLegendStrip(QPainter& painter, QPointF corner, double width, const Marks& marks, const Theme& theme);

} // namespace fxlens
