#include "ui/panels/sharding/FiguresChart.h"

#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"

#include <QPainter>

namespace fxlens {
namespace {

constexpr int TitleHeight = 18;
constexpr int BarHeight = 22;
constexpr std::size_t MostTotals = 12;

} // namespace

FiguresChart::FiguresChart()
{
    setObjectName("figures");
    setAccessibleName("Bytes sent and peak memory per rank");
    setToolTip("What a rank sends in one run of the graph, if each collective runs as a ring.");
}

void FiguresChart::setFigures(const PlanFigures& figures, const std::optional<PlanFigures>& pinned)
{
    std::vector<const PlanFigures*> plans{&figures};
    if (pinned)
        plans.push_back(&*pinned);
    double mostSent = 1;
    double highestPeak = 1;
    for (const PlanFigures* plan : plans) {
        mostSent = std::max(mostSent, plan->sentBytes);
        highestPeak = std::max(highestPeak, static_cast<double>(plan->peakBytes.value_or(0)));
    }

    m_rows.clear();
    m_columns.clear();
    Row sent{"Sent in all"};
    Row peak{"Peak memory", Hue::Blue};
    for (std::size_t column = 0; column < plans.size(); ++column) {
        const PlanFigures& plan = *plans[column];
        for (const TrafficTotal& total : std::span(plan.totals).first(std::min(plan.totals.size(), MostTotals))) {
            const QString title = displayed(
                pinned ? concat(kindTitle(total.kind), total.group.empty() ? "" : " on ", total.group) : total.title());
            const auto same = std::ranges::find(m_rows, title, &Row::title);
            Row& row =
                same != m_rows.end() ? *same : m_rows.emplace_back(Row{title, Hue::Red, {{{0, "none"}, {0, "none"}}}});
            const std::string amount = total.sentBytes ? formatBytes(*total.sentBytes)
                                       : total.bytes   ? formatBytes(*total.bytes) + " of input"
                                                       : "size unknown";
            row.bars[column] = {total.sentBytes.value_or(0) / mostSent,
                                toQt(pinned ? concat(amount, " in ", counted(total.count, "call")) : amount)};
        }
        sent.bars[column] = {plan.sentBytes / mostSent, toQt(plan.sentText())};
        peak.bars[column] = {static_cast<double>(plan.peakBytes.value_or(0)) / highestPeak, toQt(plan.peakText())};
        if (pinned)
            m_columns << displayed(concat(column == 0 ? "Now: " : "Pinned: ", plan.fails ? "fails"
                                                                              : plan.mesh.empty()
                                                                                  ? "no plan"
                                                                                  : sharding::meshText(plan.mesh)));
    }
    if (m_rows.size() != 1)
        m_rows.push_back(sent);
    if (pinned || figures.peakBytes)
        m_rows.push_back(peak);

    QStringList description = m_columns;
    for (const Row& row : m_rows)
        description << row.title + ": " + row.bars[0].text + (pinned ? ", pinned " + row.bars[1].text : "");
    setAccessibleDescription(description.join("\n"));
    setFixedHeight(static_cast<int>(m_rows.size()) * (BarHeight + (pinned ? TitleHeight : 0)) +
                   (pinned ? TitleHeight + 4 : 0));
    update();
}

void FiguresChart::paintEvent(QPaintEvent*)
{
    constexpr double Gutter = 10;
    const Theme& theme = themeOf(*this);
    const int columns = m_columns.empty() ? 1 : 2;
    const double columnWidth = (width() - (columns - 1) * Gutter) / columns;
    const auto cell = [&](int column, double top, double height) {
        return QRectF(column * (columnWidth + Gutter), top, columnWidth, height);
    };
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    const auto write = [&](const QRectF& rect, const QString& text, const QColor& colour) {
        painter.setPen(colour);
        painter.drawText(rect, Qt::AlignVCenter,
                         painter.fontMetrics().elidedText(text, Qt::ElideRight, static_cast<int>(rect.width())));
    };
    painter.setFont(sansFont(12, QFont::DemiBold));
    for (int column = 0; column < m_columns.size(); ++column)
        write(cell(column, 0, TitleHeight), m_columns[column], theme.text);

    painter.setFont(sansFont(12));
    double top = m_columns.empty() ? 0 : TitleHeight + 4;
    for (const Row& row : m_rows) {
        if (columns > 1) { // a lone bar has room for its title
            write(QRectF(0, top, width(), TitleHeight), row.title, theme.faintText);
            top += TitleHeight;
        }
        for (int column = 0; column < columns; ++column) {
            const Bar& bar = row.bars[static_cast<std::size_t>(column)];
            const QRectF track = cell(column, top, BarHeight - 3);
            QColor fill = theme.colour(row.hue);
            fill.setAlphaF(0.35F);
            painter.setPen(Qt::NoPen);
            painter.setBrush(theme.inset);
            painter.drawRoundedRect(track, 3, 3);
            painter.setBrush(fill);
            painter.drawRoundedRect(QRectF(track.topLeft(), QSizeF(track.width() * bar.share, track.height())), 3, 3);
            QRectF room = track.adjusted(6, 0, -4, 0);
            if (columns == 1) {
                const double figure = painter.fontMetrics().horizontalAdvance(bar.text) + 2;
                write(room.adjusted(0, 0, -figure - 6, 0), row.title, theme.text);
                room.setLeft(std::max(room.left(), room.right() - figure));
            }
            write(room, bar.text, theme.text);
        }
        top += BarHeight;
    }
}

} // namespace fxlens
