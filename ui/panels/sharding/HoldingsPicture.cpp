#include "ui/panels/sharding/HoldingsPicture.h"

#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"

#include <QKeyEvent>
#include <QPainter>
#include <QToolTip>

namespace fxlens {
namespace {

constexpr double GapSize = 16;
constexpr std::array<std::int64_t, 2> Room{8, 4};

/// Where entry `index` starts along an axis whose blocks are `size` long.
double startOf(const std::vector<std::int64_t>& shown, std::size_t index, double size)
{
    const auto gaps = static_cast<double>(std::ranges::count(std::span(shown).first(index), Holdings::Gap));
    return gaps * GapSize + (static_cast<double>(index) - gaps) * size;
}

} // namespace

HoldingsPicture::HoldingsPicture(std::function<void(std::int64_t)> rankChosen)
    : m_rankChosen(std::move(rankChosen))
{
    setObjectName("holdings");
    setAccessibleName("Which rank holds which block");
    setMouseTracking(true);
    setFocusPolicy(Qt::TabFocus);
}

void HoldingsPicture::setHoldings(const Holdings& holdings)
{
    if (std::exchange(m_holdings, holdings) != holdings)
        m_shown = {};
}

void HoldingsPicture::setRank(std::int64_t rank)
{
    m_rank = rank;
    const Holdings::Cell cell = m_holdings->cellOf(rank);
    for (const Holdings::Axis axis : {Holdings::Down, Holdings::Across}) {
        if (std::ranges::count(m_shown[axis], cell[axis]) == 0) // otherwise blocks would move under the pointer
            m_shown[axis] = m_holdings->shown(axis, Room[axis], cell[axis]);
    }
    setFixedHeight(static_cast<int>(startOf(m_shown[Holdings::Down], m_shown[Holdings::Down].size(), rowHeight())));
    setAccessibleDescription(displayed(m_holdings->rankText(rank)));
    update();
}

double HoldingsPicture::rowHeight() const
{
    return m_shown[Holdings::Across].size() > 1 ? 36 : 24;
}

QRectF HoldingsPicture::slot(std::size_t row, std::size_t column) const
{
    const auto& [rows, columns] = m_shown;
    const auto gaps = static_cast<double>(std::ranges::count(columns, Holdings::Gap));
    const double blockWidth = (width() - gaps * GapSize) / (static_cast<double>(columns.size()) - gaps);
    return QRectF(QPointF(startOf(columns, column, blockWidth), startOf(rows, row, rowHeight())),
                  QPointF(startOf(columns, column + 1, blockWidth), startOf(rows, row + 1, rowHeight())))
        .adjusted(1, 1, -1, -1);
}

QRectF HoldingsPicture::rectOf(Holdings::Cell cell) const
{
    const auto& [rows, columns] = m_shown;
    const auto row = static_cast<std::size_t>(std::ranges::find(rows, cell[Holdings::Down]) - rows.begin());
    const auto column = static_cast<std::size_t>(std::ranges::find(columns, cell[Holdings::Across]) - columns.begin());
    return row < rows.size() && column < columns.size() ? slot(row, column) : QRectF();
}

void HoldingsPicture::paintEvent(QPaintEvent*)
{
    const Theme& theme = themeOf(*this);
    const auto& [rows, columns] = m_shown;
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(sansFont(columns.size() > 2 ? 10 : 11));
    for (std::size_t row = 0; row < rows.size(); ++row) {
        painter.setPen(theme.faintText);
        if (rows[row] == Holdings::Gap) {
            const auto skipped = static_cast<std::uint64_t>(rows[row + 1] - rows[row - 1] - 1);
            painter.drawText(slot(row, 0).united(slot(row, columns.size() - 1)), Qt::AlignCenter,
                             toQt(withCommas(skipped) + " more"));
            continue;
        }
        for (std::size_t column = 0; column < columns.size(); ++column) {
            painter.setPen(theme.faintText);
            if (columns[column] == Holdings::Gap)
                painter.drawText(slot(row, column), Qt::AlignCenter, "…");
            else
                paintBlock(painter, slot(row, column), {rows[row], columns[column]},
                           (rows[row] + columns[column]) % 2 == 1);
        }
    }
}

void HoldingsPicture::paintBlock(QPainter& painter, const QRectF& rect, Holdings::Cell cell, bool odd) const
{
    const Theme& theme = themeOf(*this);
    const bool isWhole = m_holdings->count(Holdings::Down) * m_holdings->count(Holdings::Across) == 1;
    QColor fill = theme.colour(m_holdings->isPartial() ? Hue::Red : isWhole ? Hue::Grey : Hue::Blue);
    fill.setAlphaF(odd ? 0.3F : 0.17F);
    const double fullness = m_holdings->fullness(cell);
    painter.setPen(Qt::NoPen);
    painter.setBrush(fill);
    painter.drawRoundedRect(QRectF(rect.topLeft(), QSizeF(rect.width() * fullness, rect.height())), 3, 3);
    painter.setBrush(Qt::NoBrush);
    if (m_holdings->cellOf(m_rank) == cell)
        painter.setPen(QPen(theme.accent, hasFocus() ? 2 : 1));
    else if (fullness < 1)
        painter.setPen(QPen(theme.faintText, 1, Qt::DashLine));
    painter.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), 3, 3);

    const std::size_t columns = m_shown[Holdings::Across].size();
    const QRectF inside = rect.adjusted(columns > 1 ? 3 : 8, 3, columns > 1 ? -3 : -8, -3);
    const QFontMetricsF metrics(painter.font());
    const QString noun = columns > 2 ? "" : m_holdings->holderCount() > 1 ? "ranks " : "rank ";
    const QString ranks = metrics.elidedText(noun + toQt(m_holdings->ranksText(cell, columns > 2 ? 2 : 3)),
                                             Qt::ElideRight, inside.width());
    const double room = inside.width() - (columns > 1 ? 0 : metrics.horizontalAdvance(ranks) + 8);
    painter.setPen(theme.text);
    painter.drawText(inside, columns > 1 ? Qt::AlignHCenter | Qt::AlignTop : Qt::AlignLeft | Qt::AlignVCenter, ranks);
    // Where its indices do not fit, its shape still tells a short block from a full one.
    QString block = toQt(m_holdings->blockText(cell));
    const QString longest = toQt(m_holdings->blockText({m_shown[0].back(), m_shown[1].back()}));
    if (std::max(metrics.horizontalAdvance(block), metrics.horizontalAdvance(longest)) > room) {
        QStringList sizes;
        for (const std::int64_t size : m_holdings->shardOf(m_holdings->rankAt(cell)).shape)
            sizes << QString::number(size);
        block = metrics.elidedText(sizes.join("×"), Qt::ElideMiddle, room);
    }
    painter.setPen(theme.faintText);
    painter.drawText(inside, columns > 1 ? Qt::AlignHCenter | Qt::AlignBottom : Qt::AlignRight | Qt::AlignVCenter,
                     block);
}

void HoldingsPicture::mouseMoveEvent(QMouseEvent* event)
{
    for (const std::int64_t row : m_shown[Holdings::Down]) {
        for (const std::int64_t column : m_shown[Holdings::Across]) {
            const QRectF rect = row == Holdings::Gap || column == Holdings::Gap ? QRectF() : rectOf({row, column});
            if (!rect.contains(event->position()))
                continue;
            // The block's ranks share its width.
            const std::int64_t holders = m_holdings->holderCount();
            const double along = (event->position().x() - rect.left()) / rect.width();
            const auto holder = static_cast<std::int64_t>(along * static_cast<double>(holders));
            const std::int64_t rank = m_holdings->rankAt({row, column}, std::min(holder, holders - 1));
            QToolTip::showText(event->globalPosition().toPoint(), plainTooltip(displayed(m_holdings->rankText(rank))),
                               this, rect.toRect());
            return m_rankChosen(rank);
        }
    }
}

void HoldingsPicture::keyPressEvent(QKeyEvent* event)
{
    const int key = event->key();
    if (!m_holdings || key < Qt::Key_Left || key > Qt::Key_Down)
        return QWidget::keyPressEvent(event);
    const Holdings::Axis axis = key == Qt::Key_Up || key == Qt::Key_Down ? Holdings::Down : Holdings::Across;
    Holdings::Cell cell = m_holdings->cellOf(m_rank);
    cell[axis] = std::clamp<std::int64_t>(cell[axis] + (key == Qt::Key_Left || key == Qt::Key_Up ? -1 : 1), 0,
                                          m_holdings->count(axis) - 1);
    m_rankChosen(m_holdings->rankAt(cell));
}

} // namespace fxlens
