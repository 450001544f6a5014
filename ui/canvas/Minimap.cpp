#include "ui/canvas/Minimap.h"

#include "ui/canvas/Canvas.h"

#include <QMouseEvent>
#include <QPainter>

namespace fxlens {
namespace {

constexpr double Padding = 7;
constexpr double CaptionHeight = 22;
constexpr double LeastHeight = 60;
/// The gutter is narrow, and has height to spare.
constexpr double Squeeze = 3;

/// `Top 38%`, `40–62%`, `Last 20%`
QString spanText(double from, double to, const char* start, const char* end)
{
    const auto percent = [](double share) { return QString::number(std::clamp(qRound(100 * share), 1, 99)); };
    return from <= 0                      ? start + percent(to) + '%'
           : to >= 1                      ? end + percent(1 - from) + '%'
           : percent(from) == percent(to) ? "At " + percent(from) + '%'
                                          : percent(from) + "–" + percent(to) + '%';
}

} // namespace

Minimap::Minimap(Canvas& canvas)
    : QWidget(&canvas)
    , m_canvas(canvas)
{
    setObjectName("minimap");
    setAccessibleName("Minimap");
    setCursor(Qt::PointingHandCursor);
    setToolTip("Drag to move about. F shows all of the graph.");
    setAttribute(Qt::WA_OpaquePaintEvent);
    hide();
    connect(&canvas, &Canvas::cameraChanged, this, &Minimap::follow);
    connect(&canvas, &Canvas::pictureChanged, this, [this] {
        m_picture = {};
        follow();
    });
}

void Minimap::follow()
{
    const QRect gutter = m_canvas.gutter();
    if (gutter.isEmpty())
        return hide();
    if (gutter.size() != size())
        m_picture = {};
    const Size drawing = m_canvas.scene()->layout().drawing.size;
    const double across = (gutter.width() - 2 * Padding) / drawing.width;
    const double room = std::max(gutter.height() - CaptionHeight - Padding, 1.0);
    m_scale = {across, std::min(std::max(drawing.height * across * Squeeze, LeastHeight), room) / drawing.height};
    setGeometry(gutter);
    const Rect area = m_canvas.areaInView();
    setAccessibleDescription(area.top > 0 || area.bottom < drawing.height
                                 ? spanText(area.top / drawing.height, area.bottom / drawing.height, "Top ", "Last ")
                                 : spanText(area.left / drawing.width, area.right / drawing.width, "Left ", "Right "));
    show();
    update();
}

QRectF Minimap::mapped(const Rect& rect) const
{
    return {Padding + rect.left * m_scale.x(), CaptionHeight + rect.top * m_scale.y(), rect.width() * m_scale.x(),
            rect.height() * m_scale.y()};
}

void Minimap::renderPicture()
{
    const Scene& scene = *m_canvas.scene();
    const Layout& layout = scene.layout();
    const Theme& theme = m_canvas.theme();
    m_picture = QImage(size() * devicePixelRatio(), QImage::Format_ARGB32_Premultiplied);
    m_picture.setDevicePixelRatio(devicePixelRatio());
    m_picture.fill(theme.canvas);

    QPainter painter(&m_picture);
    painter.fillRect(0, 0, 1, height(), theme.divider);
    const auto patch = [&](const Rect& bounds, double least, const QColor& colour) {
        const QRectF small = mapped(bounds);
        painter.fillRect(QRectF(small.topLeft(), small.size().expandedTo({least, least})), colour);
    };
    const Rect all{0, 0, layout.drawing.size.width, layout.drawing.size.height};
    const double grain = 1 / std::max(m_scale.x(), m_scale.y());
    layout.frameIndex.query(all, grain, [&](const SpatialIndex::Item& item) { patch(item.bounds, 0, theme.inset); });
    layout.boxIndex.query(all, grain, [&](const SpatialIndex::Item& item) {
        const Category* category = scene.categoryOf(BoxId(item.id));
        patch(item.bounds, 1, category ? theme.colour(category->hue) : theme.border);
    });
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
    const Size drawing = m_canvas.scene() ? m_canvas.scene()->layout().drawing.size : Size();
    const QRectF all = mapped({0, 0, drawing.width, drawing.height});
    painter.drawRoundedRect(mapped(m_canvas.areaInView()).intersected(all).adjusted(-2, -2, 2, 2), 2, 2);
    painter.setPen(m_canvas.theme().faintText);
    painter.setFont(sansFont(11));
    painter.drawText(QRectF(0, 0, width(), CaptionHeight - 2), Qt::AlignCenter, accessibleDescription());
}

void Minimap::mouseMoveEvent(QMouseEvent* event)
{
    if (event->buttons() & Qt::LeftButton)
        m_canvas.centreOn(
            {(event->position().x() - Padding) / m_scale.x(), (event->position().y() - CaptionHeight) / m_scale.y()});
}

} // namespace fxlens
