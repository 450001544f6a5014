#include "ui/panels/memory/CostTable.h"

#include "core/base/Error.h"
#include "core/lenses/profile/ProfileLens.h"
#include "core/lenses/report/Figures.h"
#include "core/workspace/OutputFile.h"
#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QComboBox>
#include <QHeaderView>

namespace fxlens {
namespace {

constexpr std::size_t MostCostRows = 2000;

/// The number in each column after the name.
std::array<std::optional<double>, 7> figuresOf(const MemoryRow& row)
{
    return {row.nodeCount, row.allocated, row.atPeak, row.flops, row.bytesMoved, row.seconds, row.measuredSeconds};
}

QStringList cellsOf(const MemoryRow& row)
{
    const auto bytes = [](std::optional<double> value) { return value ? toQt(formatBytes(*value)) : "?"; };
    return {row.name.empty() ? "(no module)" : displayed(row.name),
            toQt(withCommas(row.nodeCount)),
            bytes(row.allocated),
            bytes(row.atPeak),
            row.flops ? toQt(formatFlops(*row.flops)) : "?",
            bytes(row.bytesMoved),
            row.seconds ? toQt(formatSeconds(*row.seconds)) : "?",
            row.measuredSeconds ? toQt(formatSeconds(*row.measuredSeconds)) : ""};
}

} // namespace

CostTable::CostTable(OpenDocument& document, View& view, QWidget* parent)
    : LensPanel(document)
    , m_view(view)
    , m_grouping(new QComboBox)
    , m_table(makeList("Costs", 8))
    , m_note(makeNote())
{
    setObjectName("costTable");
    floatAbove(*this, parent, "Costs", {900, 520});
    m_grouping->setAccessibleName("Rows");
    m_grouping->addItems({"By module", "By operator"});
    m_table->setHeaderLabels(
        {"Name", "Nodes", "Allocated", "At the peak", "FLOPs", "Moved", "Time, at least", "Measured"});
    for (int column = 1; column < m_table->columnCount(); ++column)
        m_table->headerItem()->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    m_table->setHeaderHidden(false);
    m_table->header()->setSectionsClickable(true);
    m_table->header()->setSortIndicatorShown(true);
    m_table->header()->setSortIndicator(3, Qt::DescendingOrder);
    auto* save = new QPushButton("Export CSV…");

    auto* top = makeRow(nullptr, {m_grouping, grown(m_note), save});
    makeColumn(this, {top, m_table});

    connect(m_grouping, &QComboBox::currentIndexChanged, this, &CostTable::refresh);
    connect(m_table->header(), &QHeaderView::sortIndicatorChanged, this, &CostTable::showRows);
    connect(save, &QPushButton::clicked, this, &CostTable::chooseCsvFile);
    onRowChosen(m_table, [this](int row) { m_view.reveal(m_rows[static_cast<std::size_t>(row)].firstNode); });
}

void CostTable::refresh()
{
    const GraphModel& model = *m_document.model();
    const auto& result = m_document.analysis()->result<MemoryResult>();
    const auto* times = m_document.analysis()->result<profile::ProfileResult>().times;
    m_table->setColumnHidden(7, !times);
    if (m_grouping->currentIndex() == 1)
        m_rows = rowsByOperator(model.graph, result, model.operators, times);
    else if (m_document.isFlat())
        m_rows = rowsByModule(model.graph, result, findGroups(model.graph), times);
    else
        m_rows = rowsByModule(model.graph, result, model.tree, times);
    showRows();
}

void CostTable::showRows()
{
    const auto column = static_cast<std::size_t>(m_table->header()->sortIndicatorSection());
    const auto less = [column](const MemoryRow& a, const MemoryRow& b) {
        return column == 0 ? a.name < b.name : figuresOf(a)[column - 1] < figuresOf(b)[column - 1];
    };
    const bool rising = m_table->header()->sortIndicatorOrder() == Qt::AscendingOrder;
    std::stable_sort(m_rows.begin(), m_rows.end(),
                     [&](const MemoryRow& a, const MemoryRow& b) { return rising ? less(a, b) : less(b, a); });
    m_table->clear();
    for (const MemoryRow& row : std::span(m_rows).first(std::min(m_rows.size(), MostCostRows)))
        addRow(m_table, cellsOf(row));
    m_note->setText(m_rows.size() > MostCostRows
                        ? toQt(concat("The first ", withCommas(MostCostRows), " rows. The CSV has them all."))
                        : "A question mark is unknown. Times need a GPU, and are lower bounds.");
}

void CostTable::exportCsv(const QString& path) const
{
    writeFile({path.toStdString(), FileKind::Csv, m_document.inputs()},
              csvText(m_rows, m_grouping->currentIndex() == 1 ? "operator" : "module"));
}

void CostTable::chooseCsvFile()
{
    const QString path = askWhereToSave(this, "Export CSV", "CSV", "csv", {}, "costs.csv");
    if (path.isEmpty())
        return;
    try {
        exportCsv(path);
        m_note->setText("Exported " + path);
    } catch (const Error& error) {
        m_note->setText(displayed(error.describe()));
    }
}

} // namespace fxlens
