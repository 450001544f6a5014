#include "core/lenses/report/Figures.h"
#include "core/lenses/step/StepHeadline.h"
#include "core/lenses/step/StepPicture.h"
#include "core/settings/Gpus.h"
#include "ui/panels/Parts.h"
#include "ui/panels/step/StepPanels.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>
#include <algorithm>
#include <array>
#include <numeric>

namespace fxlens {
namespace {

using StepMoment = step::Outcome::Moment;

/// From the bottom of the chart: what lasts longest comes first.
constexpr std::array StackedKinds{step::Kind::Parameters, step::Kind::Optimizer, step::Kind::Gradients,
                                  step::Kind::Activations, step::Kind::Temporaries};

QColor colourOfKind(step::Kind kind, const Theme& theme)
{
    constexpr std::array Hues{Hue::Grey, Hue::Green, Hue::Grey, Hue::Blue, Hue::Sky};
    return kind == step::Kind::Optimizer ? theme.border : theme.colour(Hues[static_cast<std::size_t>(kind)]);
}

double liveAt(const StepMoment& moment)
{
    return std::accumulate(moment.bytes.begin(), moment.bytes.end(), 0.0);
}

class StepChart : public QWidget
{
public:
    StepChart(OpenDocument& document, View& view)
        : m_document(document)
        , m_view(view)
    {
        named(this, "stepChart", "Live memory, compute and network along the step");
        setFocusPolicy(Qt::StrongFocus);
        setMinimumHeight(190);
        hide();
        connect(&document, &OpenDocument::stepChanged, this, &StepChart::refresh);
        connect(&document, &OpenDocument::modelChanged, this, &StepChart::refresh);
        connect(&view, &View::lensChanged, this, &StepChart::refresh);
        connect(&view, &View::selectionChanged, this, qOverload<>(&QWidget::update));
    }

protected:
    void paintEvent(QPaintEvent*) override
    {
        if (!m_step)
            return;
        const Theme& theme = themeOf(*this);
        QPainter painter(this);
        painter.setPen(theme.faintText);
        painter.setFont(sansFont(11));
        paintLegend(painter);
        paintAreas(painter);
        painter.setRenderHint(QPainter::Antialiasing);
        paintLanes(painter);
        paintAxis(painter);
        const std::size_t peak = outcome().peakMoment;
        if (const auto selected = selectedMoment(); selected && *selected != peak) {
            paintMarker(painter, *selected, true,
                        concat(formatBytes(liveAt(moments()[*selected])), " at ",
                               m_document.model()->graph.name(m_view.selection().node)));
        } else {
            paintMarker(painter, peak, selected.has_value(),
                        concat("Peak ", formatBytes(static_cast<double>(outcome().cost.peakBytes)),
                               outcome().peakPlace.empty() ? "" : " at ", outcome().peakPlace,
                               outcome().peakPhase == step::Phase::Backward ? ", backward" : ""));
        }
    }

    bool event(QEvent* event) override
    {
        if (event->type() != QEvent::ToolTip || !m_step)
            return QWidget::event(event);
        const auto& help = *static_cast<QHelpEvent*>(event);
        const std::string text = help.y() > lane(1).top() ? networkTip(help.x()) : memoryTip(help.x());
        QToolTip::showText(help.globalPos(), text.empty() ? QString() : plainTooltip(toQt(text)), this);
        return true;
    }

    void mousePressEvent(QMouseEvent* event) override { mouseMoveEvent(event); }

    void mouseMoveEvent(QMouseEvent* event) override
    {
        if (m_step && event->buttons() & Qt::LeftButton)
            m_view.select(Entry::of(nodeFrom(momentAt(event->position().x()), 1)));
    }

    /// Groups open only at the end of a drag.
    void mouseReleaseEvent(QMouseEvent*) override { m_view.select(m_view.selection(), View::Reveal::Yes); }

    void keyPressEvent(QKeyEvent* event) override
    {
        if (!m_step || (event->key() != Qt::Key_Left && event->key() != Qt::Key_Right))
            return QWidget::keyPressEvent(event);
        const NodeId next = nodeFrom(selectedMoment().value_or(outcome().peakMoment),
                                     event->key() == Qt::Key_Left ? -1 : 1, m_view.selection().node);
        if (next.valid())
            m_view.reveal(next);
    }

private:
    [[nodiscard]] const step::Outcome& outcome() const { return m_step->outcome; }
    [[nodiscard]] const std::vector<StepMoment>& moments() const { return outcome().moments; }
    [[nodiscard]] QRectF plot() const { return QRectF(rect()).adjusted(76, 52, -14, -58); }
    [[nodiscard]] QRectF lane(int row) const
    {
        return {plot().left(), plot().bottom() + 8 + 22 * row, plot().width(), 18};
    }
    [[nodiscard]] double yOf(double bytes) const { return plot().bottom() - plot().height() * bytes / m_top; }
    [[nodiscard]] double xOf(std::int64_t tick) const
    {
        return plot().left() +
               plot().width() * static_cast<double>(tick - m_begin) / static_cast<double>(m_end - m_begin);
    }

    void refresh()
    {
        m_step = showsStepPanels(m_document, m_view) ? m_document.step().result : nullptr;
        if (m_step && moments().empty())
            m_step.reset();
        setVisible(m_step != nullptr);
        if (!m_step)
            return;
        m_begin = moments().front().tick;
        for (const step::Outcome::Collective& each : outcome().network)
            m_begin = std::min(m_begin, each.begin);
        m_end = std::max({m_begin + 1, moments().back().tick, outcome().cost.ticks});
        m_top = std::max(1.0, static_cast<double>(outcome().cost.peakBytes));
        // The capacity is drawn where it would not flatten the chart.
        const std::optional<Gpu> gpu = chosenGpu(m_step->settings.memory);
        m_capacity =
            gpu && gpu->capacity && static_cast<double>(*gpu->capacity) < 4 * m_top ? gpu->capacity : std::nullopt;
        m_top = std::max(m_top, static_cast<double>(m_capacity.value_or(0)));
        update();
    }

    /// The one with the most alive among those that a column of pixels stands for.
    [[nodiscard]] std::size_t momentAt(double x) const
    {
        const auto runningAt = [this](double pixel) {
            const auto after = std::ranges::upper_bound(moments(), pixel, {},
                                                        [this](const StepMoment& each) { return xOf(each.tick); });
            return after == moments().begin() ? after : after - 1;
        };
        return static_cast<std::size_t>(std::ranges::max_element(runningAt(x), runningAt(x + 1) + 1, {}, liveAt) -
                                        moments().begin());
    }

    /// Invalid while the canvas has yet to catch up with the figures.
    [[nodiscard]] NodeId nodeOf(std::size_t moment) const
    {
        const step::Picture* drawn = m_document.picture();
        return drawn && drawn->result == m_step ? drawn->drawing.nodeOf[moments()[moment].action] : NodeId();
    }

    /// The first node but `other` that is drawn, going from a moment in one direction.
    [[nodiscard]] NodeId nodeFrom(std::size_t moment, int direction, NodeId other = {}) const
    {
        for (; moment < moments().size(); moment += static_cast<std::size_t>(direction)) {
            if (const NodeId node = nodeOf(moment); node.valid() && node != other)
                return node;
        }
        return {};
    }

    [[nodiscard]] std::optional<std::size_t> selectedMoment() const
    {
        const NodeId selected = m_view.selection().node;
        if (selected.valid() && nodeOf(outcome().peakMoment) == selected)
            return outcome().peakMoment;
        for (std::size_t moment = 0; selected.valid() && moment < moments().size(); ++moment) {
            if (nodeOf(moment) == selected)
                return moment;
        }
        return std::nullopt;
    }

    [[nodiscard]] std::string memoryTip(double x) const
    {
        const StepMoment& moment = moments()[momentAt(x)];
        std::string text =
            concat(formatBytes(liveAt(moment)), " in the ", step::PhaseNames[static_cast<std::size_t>(moment.phase)]);
        for (auto kind = StackedKinds.rbegin(); kind != StackedKinds.rend(); ++kind) {
            if (const auto index = static_cast<std::size_t>(*kind); moment.bytes[index] > 0)
                text +=
                    concat("\n", step::KindNames[index], ": ", formatBytes(static_cast<double>(moment.bytes[index])));
        }
        return text;
    }

    [[nodiscard]] std::string networkTip(double x) const
    {
        const auto found = std::ranges::find_if(outcome().network, [&](const step::Outcome::Collective& each) {
            return xOf(each.begin) - 2 <= x && x <= xOf(each.end) + 2;
        });
        if (found == outcome().network.end())
            return {};
        const auto time = [](std::int64_t ticks) {
            return formatSeconds(static_cast<double>(ticks) / compute::TicksPerSecond);
        };
        return concat(found->kind, " of ", formatBytes(static_cast<double>(found->bytes)),
                      m_step->run.isTimed ? concat(": ", time(found->end - found->begin), ", with compute waiting for ",
                                                   time(found->exposed))
                                          : "");
    }

    void paintLegend(QPainter& painter) const
    {
        double x = plot().right();
        for (auto kind = StackedKinds.rbegin(); kind != StackedKinds.rend(); ++kind) {
            const QString name = toQt(step::KindNames[static_cast<std::size_t>(*kind)]);
            x -= painter.fontMetrics().horizontalAdvance(name);
            painter.drawText(QPointF(x, 22), name);
            painter.fillRect(QRectF(x - 14, 13, 9, 9), colourOfKind(*kind, themeOf(*this)));
            x -= 28;
        }
        painter.setFont(sansFont(11, QFont::DemiBold));
        if (const QString title = "ONE STEP ON RANK 0"; painter.fontMetrics().horizontalAdvance(title) + 14 < x)
            painter.drawText(QPointF(14, 22), title);
        painter.setFont(sansFont(11));
    }

    /// Setting the pixels is several times faster than asking QPainter for thousands of thin rectangles.
    void paintAreas(QPainter& painter) const
    {
        const Theme& theme = themeOf(*this);
        const QRect area = plot().toRect();
        QImage image(area.size().expandedTo({1, 1}), QImage::Format_RGB32);
        image.fill(theme.surface);
        auto* pixels = reinterpret_cast<QRgb*>(image.bits());
        for (int x = 0; x < area.width(); ++x) {
            const StepMoment& moment = moments()[momentAt(area.left() + x)];
            double below = 0;
            int y = area.height();
            for (const step::Kind kind : StackedKinds) {
                below += static_cast<double>(moment.bytes[static_cast<std::size_t>(kind)]);
                const QRgb colour = colourOfKind(kind, theme).rgb();
                for (const int top = std::max(0, qRound(area.height() * (1 - below / m_top))); y > top;)
                    pixels[--y * image.width() + x] = colour;
            }
        }
        painter.drawImage(area.topLeft(), image);
    }

    void paintLabel(QPainter& painter, double y, const QColor& colour, const QString& text) const
    {
        painter.setPen(colour);
        painter.drawText(QRectF(0, y - 8, plot().left() - 8, 16), Qt::AlignRight | Qt::AlignVCenter, text);
    }

    void paintAxis(QPainter& painter) const
    {
        const Theme& theme = themeOf(*this);
        const double limit = m_capacity ? yOf(static_cast<double>(*m_capacity)) : -100;
        if (std::abs(limit - plot().top()) > 14)
            paintLabel(painter, plot().top(), theme.faintText, toQt(formatBytes(m_top)));
        if (plot().bottom() - limit > 18)
            paintLabel(painter, plot().bottom() - 4, theme.faintText, "0");
        if (!m_capacity)
            return;
        paintLabel(painter, limit, theme.ink(Hue::Red), toQt(formatBytes(static_cast<double>(*m_capacity))));
        painter.setPen(QPen(theme.colour(Hue::Red), 1.2, Qt::DashLine));
        painter.drawLine(QPointF(plot().left(), limit), QPointF(plot().right(), limit));
    }

    void paintLanes(QPainter& painter) const
    {
        const Theme& theme = themeOf(*this);
        paintLabel(painter, lane(0).center().y(), theme.faintText, "compute");
        paintLabel(painter, lane(1).center().y(), theme.faintText, "network");
        const auto span = [&](int row, std::int64_t begin, std::int64_t end) {
            return QRectF(xOf(begin), lane(row).top(), std::max(1.0, xOf(end) - xOf(begin) - 1), lane(row).height());
        };
        painter.setPen(theme.accent);
        for (auto first = moments().begin(); first != moments().end();) {
            const auto next = std::find_if(first, moments().end(),
                                           [&](const StepMoment& each) { return each.phase != first->phase; });
            const QRectF bar = span(0, first->tick, next == moments().end() ? m_end : next->tick);
            const QString name = toQt(step::PhaseNames[static_cast<std::size_t>(first->phase)]);
            painter.fillRect(bar, theme.accentTint);
            if (painter.fontMetrics().horizontalAdvance(name) < bar.width())
                painter.drawText(bar, Qt::AlignCenter, name);
            first = next;
        }
        QColor hidden = theme.colour(Hue::Red);
        hidden.setAlpha(110);
        for (const step::Outcome::Collective& each : outcome().network)
            painter.fillRect(span(1, each.begin, each.end), hidden);
        for (const step::Outcome::Collective& each : outcome().network) {
            if (each.exposed > 0)
                painter.fillRect(span(1, std::max(each.begin, each.end - each.exposed), each.end),
                                 theme.colour(Hue::Red));
        }
        painter.setPen(theme.faintText);
        if (outcome().network.empty())
            painter.drawText(lane(1), Qt::AlignCenter, "nothing is sent");
    }

    void paintMarker(QPainter& painter, std::size_t moment, bool withLine, const std::string& words) const
    {
        const double x = xOf(moments()[moment].tick);
        const double top = yOf(liveAt(moments()[moment]));
        painter.setPen(QPen(themeOf(*this).text, 1.2));
        painter.drawLine(QPointF(x, top - 5), QPointF(x, withLine ? lane(1).bottom() : top));
        painter.setFont(sansFont(11, QFont::DemiBold));
        const QString text = displayed(words, 70);
        const double width = painter.fontMetrics().horizontalAdvance(text) + 8;
        const QRectF label(std::max(plot().left(), std::min(x - width / 2, plot().right() - width)), top - 21, width,
                           15);
        painter.fillRect(label, themeOf(*this).surface);
        painter.drawText(label, Qt::AlignCenter, text);
    }

    OpenDocument& m_document;
    View& m_view;
    std::shared_ptr<const step::Result> m_step; ///< Null while it is hidden.
    std::int64_t m_begin = 0;
    std::int64_t m_end = 1;
    double m_top = 1;
    std::optional<std::int64_t> m_capacity;
};

} // namespace

QWidget* makeStepChart(OpenDocument& document, View& view)
{
    return new StepChart(document, view);
}

} // namespace fxlens
