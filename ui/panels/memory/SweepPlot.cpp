#include "ui/panels/memory/SweepPlot.h"

#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"

#include <QPainter>
#include <algorithm>
#include <cmath>

namespace fxlens {

SweepPlot::SweepPlot()
{
    named(this, "sweep", "Peak memory against the symbol");
    setToolTip("The dot is the value that is set, and the dashed line is the GPU's capacity.");
    setFixedHeight(96);
}

void SweepPlot::setPoints(std::vector<SweepPoint> points, std::optional<std::int64_t> capacity)
{
    std::erase_if(points, [](const SweepPoint& point) { return !point.gpuBytes; });
    m_points = std::move(points);
    m_capacity = capacity;
    chooseRange();
}

void SweepPlot::setCurrent(std::optional<std::int64_t> value)
{
    m_current = value;
    chooseRange();
}

double SweepPlot::bytesAt(double value) const
{
    const auto after = std::ranges::find_if(
        m_points, [&](const SweepPoint& point) { return static_cast<double>(point.value) >= value; });
    if (after == m_points.begin() || after == m_points.end())
        return static_cast<double>(*(after == m_points.end() ? m_points.back() : *after).gpuBytes);
    const SweepPoint& before = *(after - 1);
    return std::lerp(static_cast<double>(*before.gpuBytes), static_cast<double>(*after->gpuBytes),
                     (value - static_cast<double>(before.value)) / static_cast<double>(after->value - before.value));
}

void SweepPlot::chooseRange()
{
    update();
    if (m_points.empty())
        return setAccessibleDescription({});
    const auto today = static_cast<double>(m_current.value_or(0));
    const double reach = std::max({1.0, bytesAt(today), static_cast<double>(m_capacity.value_or(0))});
    m_mostBytes = (m_capacity ? 1.5 : 4) * reach;
    const auto last = std::find_if(m_points.begin(), m_points.end() - 1, [this](const SweepPoint& point) {
        return static_cast<double>(*point.gpuBytes) >= m_mostBytes;
    });
    m_lastValue = std::max({1.0, today, static_cast<double>(last->value)});
    if (!m_capacity)
        m_mostBytes = std::clamp(bytesAt(m_lastValue), 1.0, m_mostBytes);
    setAccessibleDescription(
        toQt(concat("Up to ", formatBytes(m_mostBytes), " and ", withCommas(static_cast<std::uint64_t>(m_lastValue)))));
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
    const auto place = [&](double value, double bytes) {
        return QPointF(plot.left() + plot.width() * value / m_lastValue,
                       plot.bottom() - plot.height() * bytes / m_mostBytes);
    };
    const auto label = [&](double bytes) {
        painter.drawText(QRectF(0, std::max(0.0, place(0, bytes).y() - 8), plot.left() - 5, 16),
                         Qt::AlignRight | Qt::AlignVCenter, toQt(formatBytes(bytes)));
    };
    const QRectF below(plot.left(), plot.bottom(), plot.width(), 16);
    painter.drawText(below, Qt::AlignLeft | Qt::AlignVCenter, "0");
    painter.drawText(below, Qt::AlignRight | Qt::AlignVCenter,
                     toQt(withCommas(static_cast<std::uint64_t>(m_lastValue))));
    label(m_mostBytes);

    painter.setRenderHint(QPainter::Antialiasing);
    if (m_capacity) {
        const auto capacity = static_cast<double>(*m_capacity);
        painter.setPen(theme.ink(Hue::Red));
        label(capacity);
        painter.setPen(QPen(theme.colour(Hue::Red), 1.5, Qt::DashLine));
        painter.drawLine(place(0, capacity), place(m_lastValue, capacity));
    }
    painter.setPen(QPen(theme.accent, 2));
    painter.setBrush(theme.accent);
    if (const auto today = static_cast<double>(m_current.value_or(0)); m_current)
        painter.drawEllipse(place(today, bytesAt(today)), 3, 3);
    QPolygonF curve;
    for (const SweepPoint& point : m_points) {
        if (static_cast<double>(point.value) <= m_lastValue)
            curve << place(static_cast<double>(point.value), static_cast<double>(*point.gpuBytes));
    }
    painter.setClipRect(plot);
    painter.drawPolyline(curve);
}

} // namespace fxlens
