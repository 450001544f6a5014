#include "core/lenses/report/Figures.h"
#include "ui/panels/LensPanels.h"
#include "ui/panels/Parts.h"
#include "ui/panels/profile/ProfilePane.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"

#include <QComboBox>
#include <QHeaderView>

namespace fxlens {
namespace {

/// The verdict on the measurements, and one of their tables.
class ProfilePanel : public LensPanel
{
public:
    explicit ProfilePanel(OpenDocument& document)
        : LensPanel(document)
    {
        m_details->setMinimumWidth(1); // a long name must not widen the panel
        m_rows->setHeaderHidden(false);
        m_rows->setMinimumHeight(160);
        makeColumn(this, {makeHeading("Measured"), m_verdict, m_details, m_choice, grown(m_rows, 100), spareRoom(1)});
        connect(m_choice, &QComboBox::activated, this, &ProfilePanel::showTable);
        onRowChosen(m_rows, [this](int row) {
            auto* pane = static_cast<ProfilePane*>(window()->findChild<QWidget*>("profilePane"));
            if (pane && isCurrent())
                pane->reveal(table().rows[static_cast<std::size_t>(row)]);
        });
    }

private:
    void refresh() override
    {
        const auto& result = m_document.analysis()->result<profile::ProfileResult>();
        const std::vector<Finding>& findings = m_document.analysis()->reportOf(findLens("profile"))->findings;
        QString verdict;
        QStringList paragraphs;
        m_tables = profile::tablesOf(result, m_document.model()->graph);
        const auto add = [&](const Lines& lines, const std::vector<profile::Table>& tables) {
            constexpr std::size_t MostSentences = 8;
            QStringList sentences;
            for (const std::string& line : std::span(lines).first(std::min(lines.size(), MostSentences))) {
                if (verdict.isEmpty())
                    verdict = displayed(line);
                else if (std::ranges::count(findings, line, &Finding::message) == 0) // those are listed already
                    sentences << displayed(line);
            }
            if (!sentences.isEmpty())
                paragraphs << sentences.join(' ');
            m_tables.insert(m_tables.end(), tables.begin(), tables.end());
        };
        if (result.trace)
            add(profile::sentencesOf(*result.trace), profile::tablesOf(*result.trace));
        if (const profile::Straggler ranks = profile::stragglerOf(*m_document.model()->document);
            !ranks.table.rows.empty())
            add({ranks.sentence}, {ranks.table});
        if (result.snapshot) {
            add(profile::sentencesOf(*result.snapshot), profile::tablesOf(*result.snapshot));
            const auto lines = std::ranges::find(m_tables, "Peak by line", &profile::Table::title);
            if (!result.trace && lines != m_tables.end())
                std::rotate(m_tables.begin(), lines, m_tables.end());
        }
        add(profile::sentencesOf(result), {});
        if (verdict.isEmpty()) {
            add({"Nothing was measured.", "Open a torch.profiler trace or a CUDA memory snapshot together with the "
                                          "graph, or record all three with fxlens.capture(path, profile=True)."},
                {});
        }
        m_verdict->setText(verdict);
        showText(*m_details, paragraphs.join("\n\n"));

        const QString chosen = m_choice->currentText();
        m_choice->clear();
        for (const profile::Table& each : m_tables)
            m_choice->addItem(toQt(each.title));
        m_choice->setCurrentText(chosen);
        m_choice->setVisible(!m_tables.empty());
        m_rows->setVisible(!m_tables.empty());
        showTable();
    }

    [[nodiscard]] const profile::Table& table() const
    {
        return m_tables[static_cast<std::size_t>(m_choice->currentIndex())];
    }

    void showTable()
    {
        m_rows->clear();
        if (m_tables.empty())
            return;
        const auto cellsOf = [](const std::vector<std::string>& cells) {
            QStringList texts;
            for (const std::string& cell : cells)
                texts << displayed(cell);
            return texts;
        };
        m_rows->setColumnCount(static_cast<int>(table().columns.size()));
        m_rows->setHeaderLabels(cellsOf(table().columns));
        for (int column = 1; column < m_rows->columnCount(); ++column) {
            m_rows->headerItem()->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
            m_rows->header()->setSectionResizeMode(column, QHeaderView::ResizeToContents);
        }
        for (const profile::Table::Row& row : table().rows)
            addRow(m_rows, cellsOf(row.cells));
    }

    QLabel* m_verdict = withRole(named(makeNote(), "profileVerdict"), "headline");
    QLabel* m_details = named(makeNote(), "profileDetails");
    QComboBox* m_choice = named(new QComboBox, "profileTable", "Table of measurements");
    QTreeWidget* m_rows = withRole(makeList("Measurements", 2), "table");
    std::vector<profile::Table> m_tables;
};

std::optional<OverviewCard> measuredCard(const ProgramFacts& facts)
{
    if (!facts.analysis)
        return std::nullopt;
    const auto& result = facts.analysis->result<profile::ProfileResult>();
    if (result.trace && result.trace->hasWork) {
        const kineto::Breakdown& figures = result.trace->breakdown;
        const double busy = figures.spansCompiling() ? figures.busyAfterCompiling : figures.busy;
        const double span = figures.spansCompiling() ? figures.spanAfterCompiling : figures.span;
        return {{"GPU busy", formatPercent(busy, span),
                 concat("of ", profile::timeText(span), figures.spansCompiling() ? " after compiling" : " · measured"),
                 busy < 0.8 * span ? Hue::Orange : Hue::Grey}};
    }
    if (result.trace)
        return {{"Host time", profile::timeText(result.trace->totalCost), "in operators · measured"}};
    if (const snapshot::Device* device = result.snapshot ? result.snapshot->fullest() : nullptr) {
        const bool failed = std::ranges::any_of(result.snapshot->devices,
                                                [](const snapshot::Device& each) { return !each.failures.empty(); });
        return {{"GPU memory", formatBytes(static_cast<double>(device->peak.allocated)),
                 failed ? "ran out · measured" : "at the peak · measured", failed ? Hue::Red : Hue::Grey}};
    }
    return std::nullopt;
}

} // namespace

LensUi profileUi()
{
    return {.id = "profile",
            .makePanel = [](const LensHost& host) -> QWidget* { return new ProfilePanel(host.document); },
            .makePane = [](const LensHost& host) -> QWidget* { return new ProfilePane(host.document, host.view); },
            .paneHeight = 320,
            .detailLabel = "Measured",
            .detailText =
                [](const Analysis& analysis, NodeId node) {
                    return profile::describeNode(analysis.result<profile::ProfileResult>(), node);
                },
            .opensWith = [](const OpenDocument& document) { return measuredCard(factsOf(document)).has_value(); },
            .card = measuredCard};
}

} // namespace fxlens
