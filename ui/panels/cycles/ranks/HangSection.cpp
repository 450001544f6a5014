#include "ui/panels/cycles/ranks/HangSection.h"

#include "core/lenses/cycles/ranks/RankText.h"
#include "core/lenses/cycles/ranks/Ranks.h"
#include "core/lenses/cycles/ranks/Stacks.h"
#include "ui/panels/Parts.h"
#include "ui/panels/SourceFiles.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QHeaderView>

namespace fxlens {
namespace {

class HangSection : public QWidget
{
public:
    HangSection(OpenDocument& document, View& view)
        : m_document(document)
    {
        m_stacks->setItemDelegateForColumn(1, nullptr);
        m_stacks->setHeaderHidden(false);
        m_stacks->header()->setSectionResizeMode(QHeaderView::Stretch);
        m_stacks->setMinimumHeight(120);
        m_answer->setTextInteractionFlags(Qt::TextSelectableByMouse);
        makeColumn(this, {makeHeading("Across ranks"), m_verdict, m_answer, m_draw, grown(m_stacks, 100), spareRoom(1)},
                   QMargins());
        connect(&document, &OpenDocument::modelChanged, this, &HangSection::refresh);
        connect(m_draw, &QPushButton::clicked, this, [this, &view] { view.reveal(*m_document.ranks()->graph, {}); });
        connect(m_stacks, &QTreeView::activated, this, &HangSection::openFrame);
        hide();
    }

private:
    void refresh()
    {
        const ranks::RankReport* report = m_document.ranks().get();
        setVisible(report);
        if (!report)
            return;
        const std::string culprits =
            report->culprits.empty() ? "" : ": " + ranks::ranksText(report->schedule, report->culprits);
        QString verdict = toQt(concat(report->outcome.empty() ? "unknown" : report->outcome, culprits));
        m_verdict->setText(verdict.replace(0, 1, verdict[0].toUpper()));
        m_answer->setText(displayed(report->answer, 600));
        m_draw->setVisible(report->graph && report->graph != m_document.model()->index);
        m_pair = report->faults.empty() || !report->schedule.isObserved()
                     ? std::nullopt
                     : ranks::compareStacks(*m_document.model()->document, report->schedule, report->faults.front());
        m_stacks->clear();
        m_stacks->setVisible(m_pair.has_value());
        if (m_pair)
            listStacks(report->schedule);
    }

    /// Outermost first. Those that both have are faint, and the first that differ are bold. PyTorch's go by their
    /// function, since its files and lines say little.
    void listStacks(const ranks::Schedule& schedule)
    {
        constexpr std::size_t MostFrames = 200;
        QStringList titles;
        for (const ranks::StackPair::Side& side : m_pair->sides)
            titles << displayed(concat(ranks::ranksText(schedule, {&side.rank, 1}), ", ", side.title));
        m_stacks->setHeaderLabels(titles);
        QFont bold = m_stacks->font();
        bold.setWeight(QFont::DemiBold);
        for (std::size_t at = m_pair->first; at < std::min(m_pair->size(), m_pair->first + MostFrames); ++at) {
            auto* row = new QTreeWidgetItem(m_stacks);
            for (int column = 0; column < 2; ++column) {
                const Frame* frame = frameAt(at, column);
                if (!frame)
                    continue;
                const bool isByName = !frame->function.empty() && !ranks::ownFrame({frame, 1});
                row->setText(column, displayed(isByName ? frame->function : frame->shortPlace()));
                row->setToolTip(
                    column, plainTooltip(displayed(
                                concat(frame->file, ":", std::to_string(frame->line), " in ", frame->function), 400)));
                if (at < m_pair->common)
                    row->setForeground(column, themeOf(*this).faintText);
                else if (at == m_pair->common)
                    row->setFont(column, bold);
            }
        }
    }

    [[nodiscard]] const Frame* frameAt(std::size_t at, int column) const
    {
        const std::vector<Frame>& frames = m_pair->sides[static_cast<std::size_t>(column)].frames;
        return at < frames.size() ? &frames[at] : nullptr;
    }

    void openFrame(const QModelIndex& index)
    {
        const Frame* frame = frameAt(m_pair->first + static_cast<std::size_t>(index.row()), index.column());
        if (const QString path = frame ? sourcePathOf(*frame, m_document.model()->graph.info) : QString();
            !path.isEmpty())
            openInEditor(path, frame->line, this);
    }

    OpenDocument& m_document;
    std::optional<ranks::StackPair> m_pair;
    QLabel* m_verdict = withRole(named(makeNote(), "hangVerdict"), "headline");
    QLabel* m_answer = named(makeNote(), "hangAnswer");
    QPushButton* m_draw =
        withRole(named(new QPushButton("Show who waits for whom"), "showWaitFor", "Show who waits for whom"), "link");
    QTreeWidget* m_stacks = withRole(makeList("Stacks", 2), "table");
};

} // namespace

QWidget* makeHangSection(OpenDocument& document, View& view)
{
    return new HangSection(document, view);
}

} // namespace fxlens
