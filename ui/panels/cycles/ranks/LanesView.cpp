#include "ui/panels/cycles/ranks/LanesView.h"

#include "core/lenses/cycles/ranks/RankText.h"
#include "ui/panels/Parts.h"
#include "ui/panels/Shortening.h"
#include "ui/panels/cycles/ranks/LaneSizes.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QHelpEvent>
#include <QScrollBar>
#include <QToolTip>

namespace fxlens {

using namespace lanes;

LanesView::LanesView(OpenDocument& document, View& view)
    : m_document(document)
    , m_view(view)
{
    setObjectName("lanes");
    setAccessibleName("Collectives of each class of ranks");
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::StrongFocus);
    setMinimumHeight(2 * LaneHeight);
    horizontalScrollBar()->setSingleStep(ColumnWidth / 2);
    verticalScrollBar()->setSingleStep(LaneHeight / 2);
    connect(&document, &OpenDocument::modelChanged, this, &LanesView::takeReport);
    connect(&view, &View::selectionChanged, this, &LanesView::followSelection);
}

void LanesView::takeReport()
{
    if (m_report == m_document.ranks())
        return;
    m_report = m_document.ranks();
    m_reported = m_document.model()->document;
    showFinding(m_report && !m_report->findings.empty() ? &m_report->findings.front() : nullptr);
    updateGeometry();
}

void LanesView::followSelection()
{
    viewport()->update();
    const ranks::Place selected{m_document.model()->index, m_view.selection().node};
    const auto names = [&](const ranks::RankFinding& finding) {
        return std::find(finding.places.begin(), finding.places.end(), selected) != finding.places.end();
    };
    if (!m_finding || names(*m_finding))
        return;
    const auto other = std::find_if(m_report->findings.begin(), m_report->findings.end(), names);
    if (other != m_report->findings.end() && !hasFocus()) // lanes must not move under the user's hand
        showFinding(&*other);
}

void LanesView::showFinding(const ranks::RankFinding* finding)
{
    m_finding = finding;
    const std::size_t index = finding ? static_cast<std::size_t>(finding - m_report->findings.data()) : SIZE_MAX;
    m_lanes =
        m_report ? Lanes(*m_report, index < m_report->faults.size() ? &m_report->faults[index] : nullptr) : Lanes();
    m_current = m_lanes.marked.empty() ? Cell{0, std::max(0, m_lanes.standing - 1)} : m_lanes.marked.front();
    updateRanges();
    verticalScrollBar()->setValue(0);
    scrollToFault();
    viewport()->update();
}

/// Of logs, what led there is of interest, and of graphs what is never reached.
void LanesView::scrollToFault()
{
    const int before =
        m_lanes.standing > 0 ? horizontalScrollBar()->pageStep() / ColumnWidth - (m_lanes.arrows.empty() ? 1 : 2) : 1;
    horizontalScrollBar()->setValue((m_current.column - std::max(0, before)) * ColumnWidth);
}

void LanesView::updateRanges()
{
    const QSize room = viewport()->size();
    horizontalScrollBar()->setRange(0, LabelWidth + (m_lanes.columns + (m_lanes.standing > 0 ? 1 : 0)) * ColumnWidth -
                                           room.width());
    horizontalScrollBar()->setPageStep(room.width() - LabelWidth);
    verticalScrollBar()->setRange(0, static_cast<int>(m_lanes.lanes.size()) * LaneHeight - room.height());
    verticalScrollBar()->setPageStep(room.height());
}

QSize LanesView::sizeHint() const
{
    return {600, std::clamp(static_cast<int>(m_lanes.lanes.size()), 1, 6) * LaneHeight + 12};
}

void LanesView::resizeEvent(QResizeEvent*)
{
    updateRanges();
    scrollToFault();
}

const ranks::Rank& LanesView::rankOf(int lane) const
{
    return m_report->schedule.ranks[m_lanes.lanes[static_cast<std::size_t>(lane)].rank];
}

ranks::Index LanesView::indexAt(Cell cell) const
{
    const int index = cell.column + m_lanes.lanes[static_cast<std::size_t>(cell.lane)].first;
    return index >= 0 && index < std::ssize(rankOf(cell.lane).issues) ? static_cast<ranks::Index>(index)
                                                                      : ranks::NoIndex;
}

const ranks::Issue* LanesView::issueAt(Cell cell) const
{
    return indexAt(cell) == ranks::NoIndex ? nullptr : &rankOf(cell.lane).issues[indexAt(cell)];
}

QRectF LanesView::rectOf(Cell cell) const
{
    return QRectF(LabelWidth + cell.column * ColumnWidth - horizontalScrollBar()->value(),
                  cell.lane * LaneHeight - verticalScrollBar()->value(), ColumnWidth, LaneHeight)
        .adjusted(ColumnGap / 2.0, LaneGap / 2.0, -ColumnGap / 2.0, -LaneGap / 2.0);
}

std::optional<Cell> LanesView::cellAt(QPointF point) const
{
    const Cell cell{(static_cast<int>(point.y()) + verticalScrollBar()->value()) / LaneHeight,
                    (static_cast<int>(point.x()) - LabelWidth + horizontalScrollBar()->value()) / ColumnWidth};
    const bool inside = point.x() >= LabelWidth && point.y() >= 0 && cell.lane < std::ssize(m_lanes.lanes);
    return inside && issueAt(cell) ? std::optional(cell) : std::nullopt;
}

QString LanesView::describe(Cell cell) const
{
    const ranks::Issue& issue = *issueAt(cell);
    const Graph* graph = issue.place() ? &m_reported->graphs[issue.graph] : nullptr;
    return displayed(concat(ranks::issueText(m_report->schedule, rankOf(cell.lane), indexAt(cell)),
                            ranks::whereText(*m_reported, rankOf(cell.lane), indexAt(cell)))) +
           '\n' + displayed(ranks::operationText(*issue.operation)) +
           (graph ? '\n' + displayed(concat(graph->name(issue.node), " in ", graphTitle(graph->info))) : QString());
}

void LanesView::setCurrent(Cell cell)
{
    m_current.lane = std::clamp(cell.lane, 0, static_cast<int>(m_lanes.lanes.size()) - 1);
    const int first = m_lanes.lanes[static_cast<std::size_t>(m_current.lane)].first;
    const int last = static_cast<int>(rankOf(m_current.lane).issues.size()) - 1 - first;
    m_current.column = std::max({0, -first, std::min(cell.column, last)});
    const auto reveal = [](QScrollBar* bar, int start, int length) {
        bar->setValue(std::min(start, std::max(bar->value(), start + length - bar->pageStep())));
    };
    reveal(horizontalScrollBar(), m_current.column * ColumnWidth, ColumnWidth);
    reveal(verticalScrollBar(), m_current.lane * LaneHeight, LaneHeight);
    setAccessibleDescription(issueAt(m_current) ? describe(m_current) : QString());
    viewport()->update();
}

void LanesView::choose(Cell cell)
{
    setCurrent(cell);
    if (const ranks::Issue* issue = issueAt(m_current); issue && issue->place())
        m_view.reveal(issue->graph, issue->node);
    else if (m_report->graph)
        m_view.reveal(*m_report->graph, m_report->boxes[m_lanes.lanes[static_cast<std::size_t>(m_current.lane)].rank]);
}

void LanesView::mousePressEvent(QMouseEvent* event)
{
    if (const std::optional<Cell> cell = cellAt(event->position()); cell && event->button() == Qt::LeftButton)
        choose(*cell);
}

void LanesView::keyPressEvent(QKeyEvent* event)
{
    if (m_lanes.lanes.empty())
        return;
    switch (event->key()) {
    case Qt::Key_Left:
    case Qt::Key_Right:
        return setCurrent({m_current.lane, m_current.column + (event->key() == Qt::Key_Left ? -1 : 1)});
    case Qt::Key_Up:
    case Qt::Key_Down:
        return setCurrent({m_current.lane + (event->key() == Qt::Key_Up ? -1 : 1), m_current.column});
    case Qt::Key_Home:
    case Qt::Key_End:
        return setCurrent({m_current.lane, event->key() == Qt::Key_Home ? 0 : m_lanes.columns});
    case Qt::Key_Return:
    case Qt::Key_Enter:
    case Qt::Key_Space:
        return choose(m_current);
    default:
        QAbstractScrollArea::keyPressEvent(event);
    }
}

bool LanesView::viewportEvent(QEvent* event)
{
    if (event->type() != QEvent::ToolTip)
        return QAbstractScrollArea::viewportEvent(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    const std::optional<Cell> cell = cellAt(help->pos());
    QToolTip::showText(help->globalPos(), cell ? plainTooltip(describe(*cell)) : QString(), viewport());
    return true;
}

QWidget* makeLanesPane(OpenDocument& document, View& view)
{
    auto* pane = named(new QWidget, "lanesPane");
    QLabel* summary = named(makeLine(), "rankSummary");
    auto* title = makeRow(nullptr, {makeHeading("Ranks"), grown(summary)}, QMargins(14, 0, 4, 0), 18);
    QLabel* key = makeNote("Filled: where it shows. Dashed: never reached. An arrow points to what is waited for.");
    key->setContentsMargins(14, 0, 4, 4);
    makeColumn(pane, {title, grown(new LanesView(document, view)), key}, QMargins(0, 10, 0, 0), 2);

    const auto refresh = [&document, &view, pane, summary, key] {
        pane->setVisible(document.ranks() && (!view.lens() || view.lens()->spansGraphs));
        const bool healthy = document.ranks() && document.ranks()->findings.empty();
        summary->setText(document.ranks()
                             ? (healthy ? "No deadlock or mismatch · " : "") + displayed(document.ranks()->summary)
                             : QString());
        key->setVisible(!healthy);
    };
    QObject::connect(&document, &OpenDocument::modelChanged, pane, refresh);
    QObject::connect(&view, &View::lensChanged, pane, refresh);
    pane->hide();
    return pane;
}

} // namespace fxlens
