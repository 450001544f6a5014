#include "ui/canvas/Minimap.h"

#include "ui/canvas/Canvas.h"

#include <QMouseEvent>
#include <QPainter>

namespace fxlens {
namespace {

constexpr double Padding = 8;
constexpr double LongestSide = 150;
constexpr double ShortestSide = 44;

} // namespace

Minimap::Minimap(Canvas& canvas)
    : QWidget(&canvas)
    , m_canvas(canvas)
{
    setObjectName("minimap");
    setAccessibleName("Minimap");
    setCursor(Qt::PointingHandCursor);
    hide();
    connect(&canvas, &Canvas::cameraChanged, this, &Minimap::follow);
    connect(&canvas, &Canvas::pictureChanged, this, [this] {
        m_picture = {};
        follow();
    });
}

void Minimap::follow()
{
    constexpr int Inset = 14;
    const Size drawing = m_canvas.scene() ? m_canvas.scene()->layout().drawing.size : Size();
    const Rect area = m_canvas.camera().area();
    if (drawing.width <= 0 || (area.contains({0, 0}) && area.contains({drawing.width, drawing.height})))
        return hide();
    const QSizeF inner = QSizeF(drawing.width, drawing.height)
                             .scaled(LongestSide, LongestSide, Qt::KeepAspectRatio)
                             .expandedTo({ShortestSide, ShortestSide});
    m_scale = {inner.width() / drawing.width, inner.height() / drawing.height};
    const QSize size = (inner + QSizeF(2 * Padding, 2 * Padding)).toSize();
    setGeometry({{m_canvas.width() - size.width() - Inset, m_canvas.height() - size.height() - Inset}, size});
    show();
    update();
}

QRectF Minimap::mapped(const Rect& rect) const
{
    return {Padding + rect.left * m_scale.x(), Padding + rect.top * m_scale.y(), rect.width() * m_scale.x(),
            rect.height() * m_scale.y()};
}

void Minimap::renderPicture()
{
    const Scene& scene = *m_canvas.scene();
    const Layout& layout = scene.layout();
    const Theme& theme = m_canvas.theme();
    m_picture = QImage(size() * devicePixelRatio(), QImage::Format_ARGB32_Premultiplied);
    m_picture.setDevicePixelRatio(devicePixelRatio());
    m_picture.fill(Qt::transparent);

    QPainter painter(&m_picture);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(theme.divider);
    painter.setBrush(theme.surface);
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
    painter.setRenderHint(QPainter::Antialiasing, false);
    const auto patch = [&](const Rect& bounds, double least, const QColor& colour) {
        const QRectF small = mapped(bounds);
        painter.fillRect(QRectF(small.topLeft(), small.size().expandedTo({least, least})), colour);
    };
    const Rect all{0, 0, layout.drawing.size.width, layout.drawing.size.height};
    const double grain = 1 / std::max(m_scale.x(), m_scale.y());
    layout.frameIndex.query(all, grain, [&](const SpatialIndex::Item& item) { patch(item.bounds, 0, theme.inset); });
    layout.boxIndex.query(all, grain, [&](const SpatialIndex::Item& item) { patch(item.bounds, 1, theme.border); });
    for (const BoxId box : scene.flaggedBoxes())
        patch(layout.drawing.boxes[box], 3, theme.colour(scene.extrasOf(box)->worst->severity));
}

void Minimap::paintEvent(QPaintEvent*)
{
    if (m_picture.isNull() && m_canvas.scene())
        renderPicture();
    QPainter painter(this);
    painter.drawImage(0, 0, m_picture);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(m_canvas.theme().accent, 1.5));
    const QRectF view =
        mapped(m_canvas.camera().area()).adjusted(-1, -1, 1, 1).intersected(QRectF(rect()).adjusted(3, 3, -3, -3));
    painter.drawRoundedRect(view, 2, 2);
}

void Minimap::mouseMoveEvent(QMouseEvent* event)
{
    if (event->buttons() & Qt::LeftButton)
        m_canvas.centreOn(
            {(event->position().x() - Padding) / m_scale.x(), (event->position().y() - Padding) / m_scale.y()});
}

} // namespace fxlens
