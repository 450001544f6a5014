#pragma once

#include "ui/scene/Theme.h"

#include <QSizeF>

class QPainter;

namespace fxlens {

/// Empty if the marks have no legend.
[[nodiscard]] QSizeF legendSize(const Marks& marks);
/// Paints the legend as a card with its top left corner at `corner`.
void paintLegend(QPainter& painter, QPointF corner, const Marks& marks, const Theme& theme);

/// The same as a line of text that wraps at `width`, for the head of an exported picture.
[[nodiscard]] double legendStripHeight(const Marks& marks, double width);
void paintLegendStrip(QPainter& painter, QPointF corner, double width, const Marks& marks, const Theme& theme);

} // namespace fxlens
