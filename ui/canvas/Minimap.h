#pragma once

#include "core/layout/engine/Geometry.h"

#include <QImage>
#include <QWidget>

namespace fxlens {

class Canvas;

/// The whole drawing in small, in the canvas's gutter, with the part in view outlined and named. Dragging in it moves
/// the view. It hides while everything is in view. A very long or wide drawing is squeezed, so that it keeps some
/// breadth.
class Minimap : public QWidget
{
public:
    explicit Minimap(Canvas& canvas);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override { mouseMoveEvent(event); }
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent*) override {}

private:
    void follow();
    void renderPicture();
    [[nodiscard]] QRectF mapped(const Rect& rect) const;

    Canvas& m_canvas;
    QImage m_picture; ///< Null when it must be painted anew.
    QPointF m_scale;
};

} // namespace fxlens
