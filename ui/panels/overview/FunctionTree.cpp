#include "ui/panels/overview/FunctionTree.h"

#include "ui/panels/Parts.h"
#include "ui/panels/overview/SourceCard.h"
#include "ui/scene/QtText.h"

#include <QHeaderView>
#include <QPainter>
#include <QShortcut>
#include <QStyledItemDelegate>

namespace fxlens::overview {
namespace {

using compiles::CompiledFrame;
using compiles::Outcome;

enum TreeColumn : std::uint8_t {
    NameColumn,
    FateColumn,
    GraphsColumn,
    NodesColumn,
    RunsColumn,
    KernelsColumn,
    TimeColumn
};

/// Paints a bar before the text, for the share that the item has under Qt::UserRole.
class TimeBarDelegate : public QStyledItemDelegate
{
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        QStyledItemDelegate::paint(painter, option, index);
        if (!index.data(Qt::UserRole).isValid())
            return;
        const double width = std::max(2.0, index.data(Qt::UserRole).toDouble() * (option.rect.width() - 64));
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        painter->setPen(Qt::NoPen);
        painter->setBrush(themeOf(*option.widget).colour(index.parent().isValid() ? Hue::Sky : Hue::Blue));
        painter->drawRoundedRect(QRectF(option.rect.left() + 12, option.rect.center().y() - 4, width, 10), 2, 2);
        painter->restore();
    }
};

} // namespace

/// The innermost of its members that is set says what it stands for.
class FunctionTree::Row : public QTreeWidgetItem
{
public:
    using QTreeWidgetItem::QTreeWidgetItem;

    const compiles::Function* function = nullptr;
    const CompiledFrame* frame = nullptr;
    const compiles::OutputCode* output = nullptr;
    const compiles::KernelCall* call = nullptr;
    std::optional<std::size_t> graph;
};

FunctionTree::FunctionTree(SourceCard& card, std::function<void(std::size_t)> openGraph)
{
    setHeaderLabels({"FUNCTIONS", "", "GRAPHS", "NODES", "RUNS", "KERNELS", "COMPILE TIME"});
    setUpList(*this, "Functions", NameColumn);
    setHeaderHidden(false);
    setRootIsDecorated(true);
    setIndentation(14);
    setExpandsOnDoubleClick(false);
    header()->setMinimumSectionSize(4);
    header()->setResizeContentsPrecision(100);
    header()->setSectionResizeMode(TimeColumn, QHeaderView::Fixed);
    header()->resizeSection(TimeColumn, 124);
    for (int column = GraphsColumn; column <= TimeColumn; ++column)
        headerItem()->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    setItemDelegateForColumn(TimeColumn, new TimeBarDelegate(this));

    connect(this, &QTreeWidget::itemExpanded, this, [this](QTreeWidgetItem* item) {
        Row& row = *static_cast<Row*>(item);
        if (row.childCount() == 0)
            row.function ? addFrames(row) : addStages(row);
    });
    connect(this, &QTreeWidget::itemSelectionChanged, this, [this, &card] {
        const auto* row = static_cast<const Row*>(selectedItems().value(0));
        if (row && row->call)
            card.showKernel(*row->frame, *row->output, *row->call);
        else if (row)
            card.showFrame(*row->frame);
    });
    const auto open = [this, openGraph = std::move(openGraph)] {
        if (const auto* row = static_cast<const Row*>(currentItem()); row && row->graph)
            openGraph(*row->graph);
    };
    connect(this, &QTreeWidget::itemDoubleClicked, this, open);
    connect(this, &QTreeWidget::itemClicked, this, [open](const QTreeWidgetItem* item) {
        if (item->parent() && item->parent()->parent()) // a stage has nothing to show but its graph
            open();
    });
    for (const Qt::Key key : {Qt::Key_Return, Qt::Key_Enter})
        new QShortcut(key, this, this, open, Qt::WidgetShortcut);
}

void FunctionTree::setProgram(std::shared_ptr<const Program> program)
{
    clearSelection();
    clear();
    m_program = std::move(program);
    const compiles::Story& story = m_program->story;
    m_longest = 0;
    for (const compiles::Function& function : story.functions)
        m_longest = std::max(m_longest, function.seconds.value_or(0));
    for (const compiles::Function& function : story.functions) {
        Row& row = *addRow(invisibleRootItem(), function.name);
        row.function = &function;
        row.frame = function.frames.front();
        row.setFont(NameColumn, sansFont(13, QFont::DemiBold));
        row.setChildIndicatorPolicy(QTreeWidgetItem::ShowIndicator);
        row.setText(GraphsColumn, story.graphCount() ? toQt(withCommas(function.graphs)) : "–");
        setFigures(row, function.kernels, function.seconds, function.worst);
        if (const auto& graphs = m_program->graphsOf(*story.main, *row.frame); !graphs.empty())
            row.graph = graphs.front();
    }
    const auto& graphs = m_program->document->graphs;
    setColumnHidden(RunsColumn,
                    std::ranges::none_of(graphs, [](const Graph& graph) { return graph.info.runs.has_value(); }));
    setColumnHidden(KernelsColumn,
                    std::ranges::none_of(story.functions, [](const auto& each) { return each.kernels.has_value(); }));
    setColumnHidden(TimeColumn, m_longest == 0);
    constexpr std::size_t FewFrames = 16;
    for (int index = 0; index < (story.main->frames.size() <= FewFrames ? topLevelItemCount() : 1); ++index)
        topLevelItem(index)->setExpanded(true);
}

FunctionTree::Row* FunctionTree::addRow(QTreeWidgetItem* parent, const std::string& name)
{
    auto* row = new Row(parent, {displayed(name)});
    for (int column = GraphsColumn; column <= TimeColumn; ++column)
        row->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    return row;
}

void FunctionTree::setFigures(Row& row, std::optional<std::size_t> kernels, std::optional<double> seconds,
                              Outcome outcome)
{
    row.setText(KernelsColumn, kernels ? toQt(withCommas(*kernels)) : "–");
    if (seconds && m_longest > 0) {
        row.setText(TimeColumn, toQt(compiles::durationText(*seconds)));
        row.setData(TimeColumn, Qt::UserRole, *seconds / m_longest);
    }
    if (compiles::runsEagerly(outcome)) {
        row.setText(FateColumn, outcome >= Outcome::Limit ? toQt(compiles::outcomeName(outcome)) : "eager");
        row.setFont(FateColumn, sansFont(11, QFont::DemiBold));
        row.setForeground(FateColumn, Theme::of(false).colour(Hue::Red));
    }
}

void FunctionTree::addFrames(Row& parent)
{
    const Document& document = *m_program->document;
    for (const CompiledFrame* frame : parent.function->frames) {
        const std::vector<std::size_t>& graphs = m_program->graphsOf(*m_program->story.main, *frame);
        Row& row = *addRow(&parent, concat(frame->id, "  ", compiles::roleOf(*frame)));
        row.frame = frame;
        setFigures(row, compiles::kernelsOf(*frame),
                   frame->seconds ? std::optional(frame->seconds->total()) : std::nullopt, frame->outcome);
        row.setText(GraphsColumn, m_program->story.graphCount() ? toQt(withCommas(frame->graphCount)) : "–");
        if (graphs.empty())
            continue;
        row.graph = graphs.front();
        row.setChildIndicatorPolicy(QTreeWidgetItem::ShowIndicator);
        row.setText(NodesColumn, toQt(withCommas(document.graphs[graphs.front()].nodeCount())));
        if (const std::optional<std::size_t> runs = runsOf(document, graphs))
            row.setText(RunsColumn, toQt(withCommas(*runs)));
    }
}

void FunctionTree::addStages(Row& parent)
{
    for (const std::size_t index : m_program->graphsOf(*m_program->story.main, *parent.frame)) {
        const Graph& graph = m_program->document->graphs[index];
        Row& row = *addRow(&parent, graph.info.stage.empty() ? graph.info.name : graph.info.stage);
        row.frame = parent.frame;
        row.graph = index;
        row.setText(NodesColumn, toQt(withCommas(graph.nodeCount())));
    }
    for (const compiles::OutputCode& output : parent.frame->outputs) {
        for (const compiles::KernelCall& call : output.calls) {
            Row& row = *addRow(&parent, call.name);
            row.frame = parent.frame;
            row.output = &output;
            row.call = &call;
            row.setFont(NameColumn, monoFont(11));
        }
    }
}

} // namespace fxlens::overview
