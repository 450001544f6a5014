#include "ui/window/GraphPicker.h"

#include "core/graph/Naming.h"
#include "core/lenses/cycles/ranks/RankText.h"
#include "core/lenses/cycles/ranks/Ranks.h"
#include "core/lenses/step/StepHeadline.h"
#include "ui/panels/Parts.h"
#include "ui/panels/Shortening.h"
#include "ui/panels/overview/Stages.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"
#include "ui/window/TopBar.h"

#include <QAbstractItemView>
#include <QComboBox>
#include <QInputDialog>
#include <QStandardItemModel>
#include <QStylePainter>
#include <numeric>
#include <utility>

namespace fxlens {
namespace {

QString withSize(const std::string& title, const Graph& graph)
{
    return displayed(concat(elided(title, 300), " · ", counted(graph.nodeCount(), "node")));
}

/// The ranks to list, with their headings: one of each class, which is the one on show if it can be. Empty for all.
std::map<std::int64_t, std::string> listedRanks(const OpenDocument& document)
{
    constexpr std::size_t MostRanks = 8;
    const ranks::RankReport* report = document.ranks().get();
    std::map<std::int64_t, std::string> headings;
    if (!report || report->schedule.ranks.size() <= MostRanks ||
        report->schedule.source == ranks::Schedule::Source::Dumps)
        return headings;
    const auto numberOf = [&](ranks::Index rank) { return report->schedule.ranks[rank].runs.rank; };
    for (const ranks::RankClass& each : report->classes) {
        const auto shown = std::find_if(each.ranks.begin(), each.ranks.end(), [&](ranks::Index rank) {
            return numberOf(rank) == document.model()->graph.info.rank;
        });
        if (shown == each.ranks.end() && headings.size() >= MostRanks)
            continue;
        const std::int64_t number = numberOf(shown == each.ranks.end() ? each.ranks.front() : *shown);
        headings[number] =
            concat("Rank ", std::to_string(number),
                   each.ranks.size() > 1 ? ", for " + ranks::ranksText(report->schedule, each.ranks) : "");
    }
    return headings;
}

std::vector<std::string> headingsOf(const GraphInfo& info, bool severalFiles, bool severalRuns,
                                    const std::map<std::int64_t, std::string>& rankHeadings)
{
    std::vector<std::string> headings;
    if (severalRuns)
        headings.push_back(info.runsAgo == 0 ? "Latest run" : counted(info.runsAgo, "run") + " ago");
    if (info.rank && rankHeadings.contains(*info.rank))
        headings.push_back(rankHeadings.at(*info.rank));
    else if (info.rank)
        headings.push_back("Rank " + std::to_string(*info.rank));
    else if (severalFiles && !severalRuns && info.format != "wait-for")
        headings.emplace_back(info.file);
    if (!info.compileId.empty())
        headings.push_back(info.function.empty() ? "Compile " + info.compileId
                                                 : concat(info.function, " · ", info.compileId));
    return headings;
}

/// A log returns to a compile id for its backward graph. This gathers the graphs of each heading, in their order.
std::vector<std::size_t> orderByHeading(const std::vector<std::vector<std::string>>& headings)
{
    std::map<std::vector<std::string>, std::size_t> firstSeen;
    std::vector<std::vector<std::size_t>> keys(headings.size());
    for (std::size_t index = 0; index < headings.size(); ++index) {
        for (auto end = headings[index].begin(); end != headings[index].end();)
            keys[index].push_back(firstSeen.try_emplace({headings[index].begin(), ++end}, index).first->second);
        keys[index].push_back(index);
    }
    std::vector<std::size_t> order(headings.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return keys[a] < keys[b]; });
    return order;
}

class GraphPicker : public QComboBox
{
public:
    GraphPicker(OpenDocument& document, View& graphView, TopBar& bar)
        : m_document(document)
        , m_bar(bar)
    {
        setObjectName("graphPicker");
        setAccessibleName("Graph");
        setMinimumWidth(150);
        setMaximumWidth(300);
        setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        setMaxVisibleItems(28);
        setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
        setItemDelegate(new ShorteningDelegate(this));
        view()->setMinimumWidth(380);
        connect(&document, &OpenDocument::modelChanged, this, &GraphPicker::refresh);
        connect(&document, &OpenDocument::stepChanged, this, &GraphPicker::refresh);
        connect(&bar, &TopBar::pageChanged, this, qOverload<>(&QWidget::update));
        connect(this, &QComboBox::activated, this, [this, &graphView] {
            m_bar.showOverview(false);
            if (currentData() == StepRow)
                m_document.showStep();
            else if (currentData().isValid())
                showStage(m_document, graphView, currentData().toULongLong());
            else if (m_document.ranks())
                askForRank();
        });
    }

protected:
    /// Closed, it shows the graph's whole title, since the headings above its row are out of sight.
    void paintEvent(QPaintEvent*) override
    {
        QStylePainter painter(this);
        QStyleOptionComboBox option;
        initStyleOption(&option);
        option.currentText = m_bar.showsOverview() ? "Whole program" : m_document.model() ? title(width() - 36) : "";
        painter.drawComplexControl(QStyle::CC_ComboBox, option);
        painter.drawControl(QStyle::CE_ComboBoxLabel, option);
    }

private:
    static constexpr const char* StepRow = "step";

    /// Its size is the first thing to go.
    [[nodiscard]] QString title(int room) const
    {
        constexpr std::size_t MostOthers = 200;
        const GraphModel& model = *m_document.model();
        const std::string label = graphLabel(model.graph.info);
        if (QString whole = withSize(label, model.graph); fontMetrics().horizontalAdvance(whole) <= room)
            return whole;
        QStringList others;
        const std::vector<Graph>& graphs = model.document->graphs;
        for (const Graph& graph : std::span(graphs).first(std::min(graphs.size(), MostOthers)))
            others << displayed(graphLabel(graph.info));
        return shortened(displayed(label), others, fontMetrics(), room);
    }

    /// The graph of the files that is on show, or that the step is of.
    [[nodiscard]] const std::shared_ptr<const GraphModel>& listed() const
    {
        return m_document.showsStep() ? m_document.ownGraph().model : m_document.model();
    }

    void refresh()
    {
        if (m_filledFor.lock() != listed()) {
            m_filledFor = listed();
            fill(*listed()->document);
        }
        const bool offersStep = !m_document.comparison() && (m_document.step().hasWeights || m_document.showsStep());
        if (const int row = findData(StepRow); offersStep && row < 0)
            insertItem(0, "Training step", StepRow);
        else if (!offersStep && row >= 0)
            removeItem(row);
        setCurrentIndex(findData(m_document.showsStep() ? QVariant(StepRow) : QVariant(qulonglong{listed()->index})));
        update();
    }

    void fill(const Document& document)
    {
        const auto& graphs = document.graphs;
        const std::map<std::int64_t, std::string> offered = listedRanks(m_document);
        std::vector<std::vector<std::string>> headings;
        std::vector<qsizetype> nesting;
        const bool severalFiles = graphs.front().info.file != graphs.back().info.file;
        const bool severalRuns = document.runCount() > 1;
        const std::size_t shownRun = listed()->graph.info.runsAgo;
        for (const Graph& graph : graphs) {
            const auto parent = graph.info.parent;
            headings.push_back(parent ? headings[*parent] : headingsOf(graph.info, severalFiles, severalRuns, offered));
            nesting.push_back(parent ? std::min<qsizetype>(nesting[*parent] + 1, 8) : 0);
        }

        QList<QStandardItem*> items;
        const auto add = [&](qsizetype depth, const QString& text) {
            return items.emplaceBack(new QStandardItem(QString(4 * depth, ' ') + text));
        };
        std::vector<std::string> above;
        std::vector<std::size_t> order = orderByHeading(headings);
        std::stable_sort(order.begin(), order.end(),
                         [&](std::size_t a, std::size_t b) { return graphs[a].info.runsAgo < graphs[b].info.runsAgo; });
        std::optional<std::size_t> lastRun;
        for (const std::size_t index : order) {
            const GraphInfo& info = graphs[index].info;
            if (info.runsAgo != shownRun) { // one row leads to each other run
                if (std::exchange(lastRun, info.runsAgo) != info.runsAgo)
                    add(0, toQt(headings[index].front()))
                        ->setData(qulonglong{document.mainGraph(info.runsAgo)}, Qt::UserRole);
                continue;
            }
            if ((info.isInlined && index != listed()->index) ||
                (!offered.empty() && info.rank && !offered.contains(*info.rank)))
                continue;
            const std::vector<std::string>& path = headings[index];
            for (auto heading = std::mismatch(path.begin(), path.end(), above.begin(), above.end()).first;
                 heading != path.end(); ++heading)
                add(heading - path.begin(), displayed(*heading))->setEnabled(false);
            above = path;
            add(std::ssize(path) + nesting[index],
                withSize(
                    graphTitle(
                        {.name = info.name, .parent = info.parent, .stage = info.stage, .abandoned = info.abandoned}),
                    graphs[index]))
                ->setData(qulonglong{index}, Qt::UserRole);
        }
        if (!offered.empty())
            add(0, "Go to rank…");
        auto* list = new QStandardItemModel(this);
        list->appendColumn(items);
        setModel(list);
    }

    /// Goes to that rank's graph of the stage that is on show, or else to its first.
    void askForRank()
    {
        refresh();
        const std::vector<ranks::Rank>& all = m_document.ranks()->schedule.ranks;
        const auto asInt = [](std::int64_t rank) {
            return static_cast<int>(std::clamp<std::int64_t>(rank, 0, INT_MAX));
        };
        auto* dialog = named(new QInputDialog(this), "rankDialog");
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        dialog->setWindowTitle("Go to Rank");
        dialog->setLabelText("Rank:");
        dialog->setIntRange(asInt(all.front().runs.rank), asInt(all.back().runs.rank));
        dialog->setIntValue(asInt(m_document.model()->graph.info.rank.value_or(0)));
        connect(dialog, &QInputDialog::intValueSelected, this, [this](int rank) {
            const std::vector<Graph>& graphs = m_document.model()->document->graphs;
            const GraphInfo& shown = m_document.model()->graph.info;
            const auto ofRank = [&](const Graph& graph) {
                return graph.info.rank == rank && graph.info.standsIn(shown.runsAgo);
            };
            auto found = std::find_if(graphs.begin(), graphs.end(), [&](const Graph& graph) {
                return ofRank(graph) && graph.info.name == shown.name && graph.info.compileId == shown.compileId;
            });
            found = found == graphs.end() ? std::find_if(graphs.begin(), graphs.end(), ofRank) : found;
            if (found == graphs.end())
                emit m_document.failed(QString("No open file has a graph of rank %1.").arg(rank));
            else
                m_document.showGraph(static_cast<std::size_t>(found - graphs.begin()));
        });
        dialog->open();
    }

    OpenDocument& m_document;
    TopBar& m_bar;
    std::weak_ptr<const GraphModel> m_filledFor;
};

} // namespace

QWidget* makeGraphPicker(OpenDocument& document, View& view, TopBar& bar)
{
    return new GraphPicker(document, view, bar);
}

} // namespace fxlens
