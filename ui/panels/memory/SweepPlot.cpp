#include "ui/panels/memory/SweepPlot.h"

#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"

#include <QPainter>
#include <cmath>

namespace fxlens {
namespace {

/// From 0 at `low` to 1 at `high`.
double logShare(std::int64_t value, std::int64_t low, std::int64_t high)
{
    const auto log = [](std::int64_t number) { return std::log1p(static_cast<double>(number)); };
    return high > low ? std::clamp((log(value) - log(low)) / (log(high) - log(low)), 0.0, 1.0) : 0.5;
}

} // namespace

SweepPlot::SweepPlot()
{
    setAccessibleName("Peak memory against the symbol, on logarithmic axes");
    setToolTip("Both axes are logarithmic. The dashed line is the GPU's capacity.");
    setFixedHeight(96);
}

void SweepPlot::setPoints(std::vector<SweepPoint> points, std::optional<std::int64_t> capacity)
{
    std::erase_if(points, [](const SweepPoint& point) { return !point.gpuBytes; });
    m_points = std::move(points);
    m_capacity = capacity;
    update();
}

void SweepPlot::setCurrent(std::optional<std::int64_t> value)
{
    m_current = value;
    update();
}

void SweepPlot::paintEvent(QPaintEvent*)
{
    const Theme& theme = themeOf(*this);
    const QRectF plot = QRectF(rect()).adjusted(62, 4, -4, -16);
    QPainter painter(this);
    painter.fillRect(plot, theme.canvas);
    painter.setFont(sansFont(11));
    painter.setPen(theme.faintText);
    if (m_points.empty()) {
        painter.drawText(plot, Qt::AlignCenter, "Set the other symbols first.");
        return;
    }
    const std::int64_t low = std::min(*m_points.front().gpuBytes, m_capacity.value_or(INT64_MAX));
    const std::int64_t high = std::max(*m_points.back().gpuBytes, m_capacity.value_or(0));
    const auto xOf = [&](std::int64_t value) {
        return plot.left() + plot.width() * logShare(value, m_points.front().value, m_points.back().value);
    };
    const auto yOf = [&](std::int64_t bytes) { return plot.bottom() - plot.height() * logShare(bytes, low, high); };

    const QRectF left(0, plot.top() - 3, plot.left() - 5, plot.height() + 4);
    const QRectF below(plot.left(), plot.bottom(), plot.width(), 16);
    painter.drawText(left, Qt::AlignRight | Qt::AlignTop, toQt(formatBytes(static_cast<double>(high))));
    painter.drawText(left, Qt::AlignRight | Qt::AlignBottom, toQt(formatBytes(static_cast<double>(low))));
    painter.drawText(below, Qt::AlignLeft | Qt::AlignVCenter,
                     toQt(withCommas(static_cast<std::uint64_t>(m_points.front().value))));
    painter.drawText(below, Qt::AlignRight | Qt::AlignVCenter,
                     toQt(withCommas(static_cast<std::uint64_t>(m_points.back().value))));

    painter.setRenderHint(QPainter::Antialiasing);
    if (m_current)
        painter.drawLine(QPointF(xOf(*m_current), plot.top()), QPointF(xOf(*m_current), plot.bottom()));
    if (m_capacity) {
        painter.setPen(QPen(theme.colour(Hue::Red), 1.5, Qt::DashLine));
        painter.drawLine(QPointF(plot.left(), yOf(*m_capacity)), QPointF(plot.right(), yOf(*m_capacity)));
    }
    QPolygonF curve;
    for (const SweepPoint& point : m_points)
        curve << QPointF(xOf(point.value), yOf(*point.gpuBytes));
    painter.setPen(QPen(theme.accent, 2));
    painter.drawPolyline(curve);
}

} // namespace fxlens
