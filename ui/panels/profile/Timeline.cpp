#include "ui/panels/profile/Timeline.h"

#include "core/lenses/profile/ProfileText.h"
#include "ui/panels/Parts.h"
#include "ui/panels/Shortening.h"
#include "ui/scene/QtText.h"

#include <QApplication>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>
#include <QWheelEvent>
#include <cmath>
#include <set>

namespace fxlens {
namespace {

using kineto::EventId;

constexpr int TrackNameWidth = 132;
constexpr int TimeAxisHeight = 22;
constexpr int EventRowHeight = 17;

/// Indexed by `kineto::Kind`.
constexpr std::array EventHues{Hue::Grey,   Hue::Purple, Hue::Grey,   Hue::Sky,
                               Hue::Yellow, Hue::Blue,   Hue::Orange, Hue::Green};

/// The events from the first that ends after a time. It gallops, since that is mostly near.
std::span<const EventId> endingAfter(const kineto::Trace& trace, std::span<const EventId> events, double time)
{
    const auto isOver = [&](EventId id) { return static_cast<double>(trace.events[id].end - trace.start) < time; };
    std::size_t reach = 1;
    for (; reach < events.size() && isOver(events[reach - 1]); reach *= 4)
        events = events.subspan(reach);
    const auto near = events.first(std::min(reach, events.size()));
    return {std::ranges::partition_point(near, isOver), events.end()};
}

} // namespace

Timeline::Timeline()
{
    named(this, "profileTimeline", "Timeline of the profile");
    setFrameShape(QFrame::NoFrame);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    verticalScrollBar()->setSingleStep(EventRowHeight);
}

void Timeline::setTrace(std::shared_ptr<const kineto::Trace> trace)
{
    if (std::exchange(m_trace, std::move(trace)) == m_trace)
        return;
    mark({});
    updateScrollBar();
    // Compiling takes seconds, next to which the runs would be a hairline.
    const auto runsAfter = [this](const kineto::Unit& unit) {
        return m_trace->events[unit.event].start >= m_trace->compiledAt;
    };
    if (m_trace && m_trace->compiledAt > m_trace->start && std::ranges::any_of(m_trace->units, runsAfter))
        setRange({static_cast<double>(m_trace->compiledAt - m_trace->start),
                  static_cast<double>(m_trace->end - m_trace->start)});
    else
        setRange({0, HUGE_VAL});
}

void Timeline::mark(std::span<const EventId> events)
{
    m_isMarked.assign(events.empty() ? 0 : m_trace->events.size(), false);
    m_marked.assign(events.empty() ? 0 : m_trace->lanes.size(), {});
    for (const EventId event : events)
        m_isMarked[event.index] = true;
    // Threads come after streams, and an operator before all that it holds.
    for (std::size_t track = events.empty() ? 0 : m_trace->tracks.size(); track-- > 0;) {
        for (const EventId id : m_trace->tracks[track].events) {
            if (const EventId parent = m_trace->events[id].parent; parent.valid() && m_isMarked[parent.index])
                m_isMarked[id.index] = true;
        }
    }
    for (std::size_t lane = 0; lane < m_marked.size(); ++lane)
        std::ranges::copy_if(m_trace->lanes[lane].events, std::back_inserter(m_marked[lane]),
                             [this](EventId id) { return isMarked(id); });
    viewport()->update();
}

void Timeline::zoomTo(std::span<const EventId> events)
{
    if (events.empty())
        return;
    const std::set<EventId> wanted(events.begin(), events.end());
    std::int64_t from = INT64_MAX;
    std::int64_t to = INT64_MIN;
    std::optional<std::size_t> top;
    for (std::size_t lane = 0; lane < m_marked.size(); ++lane) {
        for (const EventId id : m_marked[lane]) {
            EventId outer = id;
            for (std::size_t depth = 0; outer.valid() && !wanted.contains(outer) && depth < kineto::MostDepth; ++depth)
                outer = m_trace->events[outer].parent;
            if (!wanted.contains(outer))
                continue;
            from = std::min(from, m_trace->events[id].start);
            to = std::max(to, m_trace->events[id].end);
            top = top.value_or(lane);
        }
    }
    if (!top)
        return;
    const double margin = 0.15 * static_cast<double>(to - from);
    setRange({static_cast<double>(from - m_trace->start) - margin, static_cast<double>(to - m_trace->start) + margin});
    if (yOf(*top) < TimeAxisHeight || yOf(*top + 1) > viewport()->height())
        verticalScrollBar()->setValue((static_cast<int>(*top) - 2) * EventRowHeight);
}

void Timeline::setRange(Range range)
{
    constexpr double Shortest = 100;
    const double whole = std::max(m_trace ? static_cast<double>(m_trace->end - m_trace->start) : 0, Shortest);
    const double length = std::clamp(range.to - range.from, Shortest, whole);
    const double from = std::clamp(range.from, 0.0, whole - length);
    m_range = {from, from + length};
    viewport()->update();
}

double Timeline::plotWidth() const
{
    return std::max(viewport()->width() - TrackNameWidth, 1);
}

double Timeline::xOf(std::int64_t time) const
{
    return TrackNameWidth +
           (static_cast<double>(time - m_trace->start) - m_range.from) / (m_range.to - m_range.from) * plotWidth();
}

double Timeline::timeAt(double x) const
{
    return m_range.from + (x - TrackNameWidth) / plotWidth() * (m_range.to - m_range.from);
}

int Timeline::yOf(std::size_t lane) const
{
    return TimeAxisHeight + static_cast<int>(lane) * EventRowHeight - verticalScrollBar()->value();
}

QRectF Timeline::rectOf(EventId event) const
{
    const auto lane = std::ranges::find_if(
        m_trace->lanes, [&](const kineto::Lane& each) { return std::ranges::binary_search(each.events, event); });
    const int y = yOf(static_cast<std::size_t>(lane - m_trace->lanes.begin()));
    return {QPointF(xOf(m_trace->events[event].start), y),
            QPointF(xOf(m_trace->events[event].end), y + EventRowHeight)};
}

EventId Timeline::eventAt(QPointF point) const
{
    const auto lane = static_cast<std::size_t>(std::max(point.y() - yOf(0), 0.0) / EventRowHeight);
    if (!m_trace || point.x() < TrackNameWidth || point.y() < TimeAxisHeight || lane >= m_trace->lanes.size())
        return {};
    for (const double reach : {0, 2}) { // an event may be far thinner than a pixel
        const auto events = endingAfter(*m_trace, m_trace->lanes[lane].events, timeAt(point.x() - reach));
        if (!events.empty() && xOf(m_trace->events[events.front()].start) <= point.x() + reach)
            return events.front();
    }
    return {};
}

void Timeline::paintAxis(QPainter& painter) const
{
    const Theme& theme = themeOf(*this);
    const double least = (m_range.to - m_range.from) * 110 / plotWidth();
    const double power = std::pow(10, std::floor(std::log10(least)));
    const double step = power * (least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
    const double unit = m_range.to >= 1e9 ? 1e9 : m_range.to >= 1e6 ? 1e6 : 1e3;
    const int decimals = std::max(0, qRound(std::ceil(std::log10(unit / step) - 1e-9)));
    painter.fillRect(0, 0, viewport()->width(), TimeAxisHeight, theme.surface);
    painter.setPen(theme.faintText);
    for (auto tick = static_cast<std::int64_t>(std::ceil(m_range.from / step));
         static_cast<double>(tick) * step < m_range.to; ++tick) {
        const double time = static_cast<double>(tick) * step;
        const int x = qRound(xOf(m_trace->start + std::llround(time)));
        painter.fillRect(x, 6, 1, TimeAxisHeight - 6, theme.border);
        painter.drawText(x + 4, 15,
                         QString::number(time / unit, 'f', decimals) + (unit == 1e9   ? " s"
                                                                        : unit == 1e6 ? " ms"
                                                                                      : " µs"));
    }
    painter.setFont(sansFont(11, QFont::DemiBold));
    painter.drawText(14, 15, "TIMELINE");
}

void Timeline::paintLane(QPainter& painter, std::span<const EventId> events, int y, bool isFaded) const
{
    constexpr int LeastLabelWidth = 36;
    const Theme& theme = themeOf(*this);
    const int width = qRound(plotWidth());
    // One row of pixels, stretched, is several times faster than a rectangle for each event.
    QImage pixels(width, 1, QImage::Format_ARGB32_Premultiplied);
    pixels.fill(Qt::transparent);
    std::array<QRgb, EventHues.size()> thin{}, wide{};
    for (std::size_t kind = 0; kind < EventHues.size(); ++kind) {
        wide[kind] = (isFaded ? theme.tint(EventHues[kind]) : theme.marker(EventHues[kind])).rgb();
        thin[kind] = isFaded ? wide[kind] : theme.colour(EventHues[kind]).rgb();
    }
    auto* row = reinterpret_cast<QRgb*>(pixels.bits());
    const auto pixelOf = [&](std::int64_t time) {
        return static_cast<int>(std::clamp<double>(xOf(time) - TrackNameWidth, 0, width));
    };
    std::vector<std::pair<QRect, EventId>> labels;
    for (int x = 0; x < width;) {
        events = endingAfter(*m_trace, events, timeAt(TrackNameWidth + x));
        if (events.empty())
            break;
        const kineto::Event& event = m_trace->events[events.front()];
        const int left = std::max(x, pixelOf(event.start));
        x = std::min(std::max(left + 1, pixelOf(event.end)), width);
        const auto kind = static_cast<std::size_t>(event.kind);
        std::fill(row + left, row + x, wide[kind]);
        if (left < x)
            row[left] = thin[kind];
        if (x - left >= LeastLabelWidth)
            labels.emplace_back(QRect(TrackNameWidth + left + 4, y, x - left - 6, EventRowHeight - 1), events.front());
        events = events.subspan(1);
    }
    painter.drawImage(QRect(TrackNameWidth, y + 1, width, EventRowHeight - 2), pixels);
    painter.setPen(isFaded ? theme.faintText : theme.text);
    const auto letter = static_cast<std::size_t>(painter.fontMetrics().averageCharWidth()) + 1;
    for (const auto& [box, id] : labels) {
        std::string_view name = m_trace->name(id);
        for (const std::string_view prefix :
             {"void ", "aten::", "nn.Module: ", "autograd::engine::evaluate_function: "})
            consume(name, prefix);
        painter.drawText(box.left(), y + 13, displayed(name, static_cast<std::size_t>(box.width()) / letter));
    }
}

void Timeline::paintEvent(QPaintEvent*)
{
    const Theme& theme = themeOf(*this);
    QPainter painter(viewport());
    painter.fillRect(viewport()->rect(), theme.surface);
    if (!m_trace)
        return;
    painter.setFont(sansFont(11));
    const std::vector<kineto::Lane>& lanes = m_trace->lanes;
    const auto first = static_cast<std::size_t>(verticalScrollBar()->value() / EventRowHeight);
    QStringList names;
    for (std::size_t index = first; index < lanes.size() && yOf(index) < viewport()->height(); ++index)
        names << (lanes[index].isPython ? "Python, " : "") + displayed(m_trace->tracks[lanes[index].track].name);
    for (std::size_t index = first; index < lanes.size() && yOf(index) < viewport()->height(); ++index) {
        const kineto::Lane& lane = lanes[index];
        const int y = yOf(index);
        if (index == first || lanes[index - 1].track != lane.track || lanes[index - 1].isPython != lane.isPython) {
            painter.fillRect(0, y, viewport()->width(), 1, theme.divider);
            painter.setPen(theme.text);
            painter.drawText(14, y + 13,
                             shortened(names[static_cast<qsizetype>(index - first)], names, painter.fontMetrics(),
                                       TrackNameWidth - 18));
        }
        paintLane(painter, lane.events, y, !m_marked.empty());
        if (!m_marked.empty() && !m_marked[index].empty())
            paintLane(painter, m_marked[index], y, false);
    }
    paintAxis(painter);
}

void Timeline::updateScrollBar()
{
    const int rows = m_trace ? static_cast<int>(m_trace->lanes.size()) : 0;
    verticalScrollBar()->setRange(0, std::max(0, TimeAxisHeight + rows * EventRowHeight - viewport()->height()));
    verticalScrollBar()->setPageStep(viewport()->height());
}

void Timeline::resizeEvent(QResizeEvent*)
{
    updateScrollBar();
}

bool Timeline::event(QEvent* event)
{
    // The window has Home for the canvas.
    if (event->type() == QEvent::ShortcutOverride && static_cast<QKeyEvent*>(event)->key() == Qt::Key_Home)
        event->accept();
    return QAbstractScrollArea::event(event);
}

bool Timeline::viewportEvent(QEvent* event)
{
    if (event->type() != QEvent::ToolTip)
        return QAbstractScrollArea::viewportEvent(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    QString text =
        "Scroll or press W and S to zoom, drag or use the arrow keys to move, and click an event to select its node.";
    if (const EventId id = eventAt(help->pos()); id.valid()) {
        const kineto::Event& found = m_trace->events[id];
        text = displayed(m_trace->name(id), 240) + '\n' + toQt(profile::timeText(found.duration()));
        if (m_trace->hasWork && !found.isWork() && m_trace->costs[id] > 0)
            text += toQt(concat(", and ", profile::timeText(m_trace->costs[id]), " on the GPU"));
        if (found.shapes.valid())
            text += '\n' + displayed(m_trace->strings[found.shapes], 160);
    }
    QToolTip::showText(help->globalPos(), plainTooltip(text), this);
    return true;
}

void Timeline::zoom(double factor, double x)
{
    const double pivot = timeAt(x);
    setRange({pivot - (pivot - m_range.from) * factor, pivot + (m_range.to - pivot) * factor});
}

void Timeline::wheelEvent(QWheelEvent* event)
{
    if (event->position().x() < TrackNameWidth)
        return QAbstractScrollArea::wheelEvent(event);
    const double shift = timeAt(0) - timeAt(event->angleDelta().x());
    setRange({m_range.from + shift, m_range.to + shift});
    zoom(std::exp2(-event->angleDelta().y() / 240.0), event->position().x());
}

void Timeline::mousePressEvent(QMouseEvent* event)
{
    m_dragged = event->position();
    m_isDragging = false;
}

void Timeline::mouseMoveEvent(QMouseEvent* event)
{
    const QPointF moved = event->position() - m_dragged;
    m_isDragging |= moved.manhattanLength() >= QApplication::startDragDistance();
    if (!m_isDragging || event->buttons() == Qt::NoButton)
        return;
    const double shift = timeAt(0) - timeAt(moved.x());
    setRange({m_range.from + shift, m_range.to + shift});
    verticalScrollBar()->setValue(verticalScrollBar()->value() - qRound(moved.y()));
    m_dragged = event->position();
}

void Timeline::mouseReleaseEvent(QMouseEvent* event)
{
    if (!m_isDragging && event->button() == Qt::LeftButton && onChosen)
        onChosen(eventAt(event->position()));
}

void Timeline::keyPressEvent(QKeyEvent* event)
{
    const int key = event->key();
    const double shift = (m_range.to - m_range.from) / (key == Qt::Key_Left ? -8 : 8);
    if (key == Qt::Key_Left || key == Qt::Key_Right)
        setRange({m_range.from + shift, m_range.to + shift});
    else if (key == Qt::Key_W || key == Qt::Key_S)
        zoom(key == Qt::Key_W ? 0.5 : 2, TrackNameWidth + plotWidth() / 2);
    else if (key == Qt::Key_Home)
        setRange({0, HUGE_VAL});
    else
        QAbstractScrollArea::keyPressEvent(event);
}

} // namespace fxlens
