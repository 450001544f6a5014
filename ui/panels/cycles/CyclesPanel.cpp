#include "core/graph/MadeGraph.h"
#include "core/lenses/cycles/CyclesLens.h"
#include "core/lenses/cycles/ranks/Ranks.h"
#include "ui/panels/LensPanels.h"
#include "ui/panels/NodeField.h"
#include "ui/panels/Parts.h"
#include "ui/panels/cycles/CyclesEdits.h"
#include "ui/panels/cycles/MergeSection.h"
#include "ui/panels/cycles/ranks/HangSection.h"
#include "ui/panels/cycles/ranks/LanesView.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QComboBox>
#include <QFormLayout>
#include <QShortcut>

namespace fxlens {
namespace {

constexpr std::size_t MostCycleRows = 2000;

/// A cycle as a path to step through, the user's extra dependencies, and the nodes tried as one kernel.
class CyclesPanel : public QWidget
{
public:
    CyclesPanel(OpenDocument& document, Edits& edits, View& view)
        : m_document(document)
        , m_edits(edits)
        , m_view(view)
        , m_node(new NodeField(document, "Node"))
        , m_needed(new NodeField(document, "Runs after"))
    {
        m_problem->hide();
        m_choice->setAccessibleName("Cycle");
        m_choice->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
        auto* add = named(new QPushButton("Add"), "addDependency", "Add dependency");
        auto* lastRow = makeRow(nullptr, {m_needed, add});
        auto* form = new QFormLayout;
        form->addRow("Node", m_node);
        form->addRow("Runs after", lastRow);
        m_dependencies->setMaximumHeight(84);
        m_path->setMinimumHeight(140);

        makeColumn(m_ofGraph,
                   {makeHeading("Cycles"), m_status, m_hint, m_choice, grown(m_path, 100), fixedRoom(6),
                    makeHeading("Try a dependency"), form, m_problem, m_dependencies, fixedRoom(6),
                    makeMergeSection(document, edits, view), spareRoom(1)},
                   QMargins());
        makeColumn(this, {grown(makeHangSection(document, view)), grown(m_ofGraph, 100)}, {}, 16);

        connect(&document, &OpenDocument::analysisChanged, this, &CyclesPanel::refresh);
        connect(&view, &View::selectionChanged, this, &CyclesPanel::followSelection);
        connect(m_choice, &QComboBox::currentIndexChanged, this, &CyclesPanel::showPath);
        connect(m_choice, &QComboBox::activated, this, [this] { goToStep(0); });
        connect(m_path, &QTreeWidget::itemSelectionChanged, this, [this] { goToStep(m_path->currentIndex().row()); });
        connect(add, &QPushButton::clicked, this, &CyclesPanel::addTyped);
        for (const NodeField* field : {m_node, m_needed})
            connect(field, &QLineEdit::returnPressed, this, &CyclesPanel::addTyped);
        onRowChosen(m_dependencies, [this](int row) { chooseDependency(row, m_dependencies->currentColumn() == 1); });
        new QShortcut(
            QKeySequence::Delete, m_dependencies, this,
            [this] { chooseDependency(m_dependencies->currentIndex().row(), true); }, Qt::WidgetShortcut);
    }

private:
    [[nodiscard]] const std::vector<CyclicComponent>& components() const
    {
        return m_document.analysis()->result<CyclesResult>().components;
    }
    [[nodiscard]] QString nameOf(NodeId node) const { return displayed(m_document.model()->graph.name(node)); }

    void refresh()
    {
        m_ofGraph->setVisible(!isDerived(m_document.model()->graph));
        listDependencies();
        const bool any = !components().empty();
        m_status->setText(any                           ? toQt(counted(components().size(), "cycle") + ".")
                          : m_document.ranks()          ? "No cycles within this graph."
                          : m_shownDependencies.empty() ? "No cycles."
                                                        : "No cycles, with your dependencies too.");
        m_choice->clear();
        for (std::size_t index = 0; index < std::min(components().size(), MostCycleRows); ++index) {
            m_choice->addItem(QString("Cycle %1 of %2, through %3")
                                  .arg(QString::number(index + 1), QString::number(components().size()),
                                       nameOf(components()[index].cycle.front())));
        }
        m_choice->setVisible(components().size() > 1);
        m_path->setVisible(any);
        m_hint->setVisible(any);
        followSelection();
        if (any && focusWidget() == m_dependencies) {
            m_path->setFocus();
            m_path->setCurrentItem(m_path->topLevelItem(0));
        }
    }

    void showPath(int choice)
    {
        const QSignalBlocker quiet(m_path);
        m_path->clear();
        if (choice < 0)
            return;
        const CyclicComponent& component = components()[static_cast<std::size_t>(choice)];
        const std::vector<NodeId>& cycle = component.cycle;
        for (const NodeId node : std::span(cycle).first(std::min(cycle.size(), MostCycleRows))) {
            const Frame* source = m_document.model()->graph.source(node);
            addRow(m_path, {nameOf(node), source ? displayed(source->shortPlace()) : ""});
        }
        if (cycle.size() > MostCycleRows)
            addRow(m_path, {toQt(concat("and ", withCommas(cycle.size() - MostCycleRows), " more"))});
        QTreeWidgetItem* cut =
            addRow(m_path, {QString(component.cutIsDependency ? "Cut the dependency " : "Cut the edge ") +
                            nameOf(component.cut().from) + " → " + nameOf(component.cut().to)});
        cut->setIcon(0, severityIcon(Severity::Error));
        cut->setFirstColumnSpanned(true);
    }

    void goToStep(int row)
    {
        if (row < 0 || m_choice->currentIndex() < 0)
            return;
        const std::vector<NodeId>& cycle = components()[static_cast<std::size_t>(m_choice->currentIndex())].cycle;
        const bool isCut = row == m_path->topLevelItemCount() - 1;
        m_view.reveal(isCut ? cycle.front() : cycle[static_cast<std::size_t>(row)]);
    }

    void followSelection()
    {
        const NodeId node = m_view.selection().node;
        if (!node.valid())
            return;
        if (m_needed->text().isEmpty())
            m_node->setText(toQt(m_document.model()->graph.name(node)));
        for (int index = 0; index < m_choice->count(); ++index) {
            const std::vector<NodeId>& nodes = components()[static_cast<std::size_t>(index)].nodes;
            if (std::binary_search(nodes.begin(), nodes.end(), node))
                m_choice->setCurrentIndex(index);
        }
    }

    void listDependencies()
    {
        const GraphModel& model = *m_document.model();
        m_dependencies->clear();
        m_shownDependencies.clear();
        m_problem->hide();
        for (const Dependency& dependency : m_edits.settings().dependencies) {
            const bool applies = !addedDependencies({{dependency}}, model.graph, model.index).empty();
            if (!applies && dependency.graph != model.index)
                continue;
            m_shownDependencies.push_back(dependency);
            addRow(m_dependencies, {displayed(concat(dependency.node, " after ", dependency.needed,
                                                     applies ? "" : " (no longer in the graph)")),
                                    "Remove"});
        }
        m_dependencies->setVisible(!m_shownDependencies.empty());
    }

    void chooseDependency(int row, bool removes)
    {
        if (row < 0)
            return;
        const Dependency dependency = m_shownDependencies[static_cast<std::size_t>(row)];
        if (!removes)
            return m_view.reveal(m_document.model()->graph.find(dependency.node));
        Settings settings = m_edits.settings();
        std::erase(settings.dependencies, dependency);
        m_edits.edit("Remove Dependency", std::move(settings));
    }

    void addTyped()
    {
        for (NodeField* field : {m_node, m_needed}) {
            if (field->node().valid())
                continue;
            m_problem->setText("No node is called '" + field->text() + "'.");
            m_problem->setVisible(!field->text().isEmpty());
            field->setFocus();
            return;
        }
        const NodeId node = m_node->node();
        addDependency(m_document, m_edits, node, m_needed->node());
        m_needed->clear();
        m_dependencies->show();
        m_dependencies->setFocus(); // a text field would keep Ctrl+Z and the arrow keys for itself
        m_view.reveal(node);
    }

    OpenDocument& m_document;
    Edits& m_edits;
    View& m_view;
    QWidget* m_ofGraph = new QWidget;
    QLabel* m_status = withRole(named(makeNote(), "cycleStatus"), "headline");
    QLabel* m_hint =
        makeNote("Each node is needed by the next, and the last by the first. Step through with the arrow keys.");
    QComboBox* m_choice = new QComboBox;
    QTreeWidget* m_path = makeList("Cycle", 2);
    NodeField* m_node;
    NodeField* m_needed;
    QLabel* m_problem = withRole(named(makeNote(), "dependencyProblem"), "problem");
    QTreeWidget* m_dependencies = makeList("Dependencies", 2);
    std::vector<Dependency> m_shownDependencies;
};

std::optional<OverviewCard> jobCard(const ProgramFacts& facts)
{
    const ranks::RankReport* report = facts.ranks;
    if (!report)
        return std::nullopt;
    return OverviewCard{"Across ranks", std::string(report->outcome.empty() ? "unknown" : report->outcome),
                        elided(report->summary, 100),
                        report->outcome.empty()        ? Hue::Grey
                        : report->outcome == "healthy" ? Hue::Green
                                                       : Hue::Red};
}

} // namespace

LensUi cyclesUi()
{
    return {.id = "cycles",
            .makePanel = makeWithAll<CyclesPanel>,
            .makePane = [](const LensHost& host) { return makeLanesPane(host.document, host.view); },
            .addMenuEntries = addCyclesEntries,
            .opensWith =
                [](const OpenDocument& document) {
                    return document.ranks() && document.ranks()->graph == document.model()->index;
                },
            .card = jobCard};
}

} // namespace fxlens
