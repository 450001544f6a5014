#include "ui/scene/Legend.h"

#include "ui/scene/Label.h"
#include "ui/scene/QtText.h"

#include <QPainter>
#include <cmath>

namespace fxlens {
namespace {

constexpr double RowHeight = 20;
constexpr double SampleWidth = 19;

QFont titleFont()
{
    return sansFont(11, QFont::DemiBold);
}

double entryWidth(const Category& category)
{
    return SampleWidth + labelWidth(displayed(category.label, 40), sansFont(12));
}

/// `start` is the middle of its left edge.
void paintEntry(QPainter& painter, QPointF start, const Category& category, const Theme& theme)
{
    if (category.sample == Category::Sample::Node) {
        painter.setPen(Qt::NoPen);
        painter.setBrush(theme.colour(category.hue));
        painter.drawRoundedRect(QRectF(start + QPointF(1, -6), QSizeF(12, 12)), 3, 3);
    } else {
        QPen pen(theme.colour(category.hue), 2, Qt::SolidLine, Qt::FlatCap);
        if (category.sample == Category::Sample::DashedEdge)
            pen.setDashPattern({2, 1});
        painter.setPen(pen);
        painter.drawLine(start, start + QPointF(14, 0));
    }
    paintLabel(painter, start + QPointF(SampleWidth, 4.3), displayed(category.label, 40), sansFont(12), theme.text);
}

/// Where each entry of a strip starts.
std::vector<QPointF> stripPlaces(const Marks& marks, double width)
{
    constexpr double Between = 12;
    std::vector<QPointF> places;
    QPointF next(labelWidth(toQt(marks.legendTitle), titleFont()) + Between, RowHeight / 2);
    for (const Category& category : marks.legend) {
        if (next.x() + entryWidth(category) > width)
            next = {0, next.y() + RowHeight};
        places.push_back(next);
        next.rx() += entryWidth(category) + Between;
    }
    return places;
}

} // namespace

double legendStripHeight(const Marks& marks, double width)
{
    return marks.legend.empty() ? 0 : stripPlaces(marks, width).back().y() + RowHeight / 2;
}

void paintLegendStrip(QPainter& painter, QPointF corner, double width, const Marks& marks, const Theme& theme)
{
    if (marks.legend.empty())
        return;
    paintLabel(painter, corner + QPointF(0, RowHeight / 2 + 4), toQt(marks.legendTitle), titleFont(), theme.faintText);
    const std::vector<QPointF> places = stripPlaces(marks, width);
    for (std::size_t index = 0; index < places.size(); ++index)
        paintEntry(painter, corner + places[index], marks.legend[index], theme);
}

double legendStripWidth(const Marks& marks)
{
    return marks.legend.empty() ? 0 : stripPlaces(marks, INFINITY).back().x() + entryWidth(marks.legend.back());
}

} // namespace fxlens
