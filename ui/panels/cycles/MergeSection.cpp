#include "ui/panels/cycles/MergeSection.h"

#include "core/lenses/cycles/CyclesLens.h"
#include "ui/panels/LensPanel.h"
#include "ui/panels/NodeField.h"
#include "ui/panels/Parts.h"
#include "ui/panels/cycles/CyclesEdits.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QShortcut>

namespace fxlens {
namespace {

constexpr std::size_t MostMergeRows = 500;

/// Says how many of `count` rows were left out, and makes the list as tall as its first few.
void closeList(QTreeWidget* list, std::size_t count)
{
    constexpr int MostInView = 5;
    if (count > MostMergeRows)
        addRow(list, {toQt(concat("and ", withCommas(count - MostMergeRows), " more"))});
    list->setVisible(count > 0);
    if (count > 0)
        list->setFixedHeight(std::min(list->topLevelItemCount(), MostInView) * list->sizeHintForRow(0) +
                             2 * list->frameWidth());
}

class MergeSection : public LensPanel
{
public:
    MergeSection(OpenDocument& document, Edits& edits, View& view)
        : LensPanel(document)
        , m_edits(edits)
        , m_view(view)
        , m_field(new NodeField(document, "Node to try"))
    {
        m_problem->hide();
        m_field->setObjectName("mergeNode");
        auto* add = named(new QPushButton("Add"), "addToMerge", "Add the named node to the set");
        auto* fieldRow = makeRow(nullptr, {m_field, add});
        auto* buttons = makeRow(nullptr, {m_addSelection, m_clear, spareRoom()});

        makeColumn(this,
                   {makeHeading("Try as one kernel"),
                    m_answer,
                    fieldRow,
                    m_problem,
                    buttons,
                    m_members,
                    m_pathTitle,
                    m_path,
                    {m_addBetween, 0, Qt::AlignLeft}},
                   QMargins());

        connect(add, &QPushButton::clicked, this, &MergeSection::addNamed);
        connect(m_field, &QLineEdit::returnPressed, this, &MergeSection::addNamed);
        connect(m_addSelection, &QPushButton::clicked, this,
                [this] { addToMerge(m_document, m_edits, m_view, m_view.selectedNodes()); });
        connect(m_addBetween, &QPushButton::clicked, this, [this] {
            if (trial())
                addToMerge(m_document, m_edits, m_view, trial()->between);
        });
        connect(m_clear, &QPushButton::clicked, this, [this] { removeFromMerge(m_edits, m_edits.settings().merge); });
        connect(&view, &View::selectionChanged, this, &MergeSection::followSelection);
        connect(m_path, &QTreeWidget::itemSelectionChanged, this, [this] { goToStep(m_path->currentIndex().row()); });
        onRowChosen(m_members, [this](int row) { chooseMember(row, m_members->currentColumn() == 1); });
        new QShortcut(
            QKeySequence::Delete, m_members, this, [this] { chooseMember(m_members->currentIndex().row(), true); },
            Qt::WidgetShortcut);
    }

private:
    [[nodiscard]] const std::optional<MergeTrial>& trial() const
    {
        return m_document.analysis()->result<CyclesResult>().merge;
    }

    void refresh() override
    {
        const std::vector<std::string>& names = m_document.analysis()->settings.merge;
        m_names.assign(names.begin(),
                       names.begin() + static_cast<std::ptrdiff_t>(std::min(names.size(), MostMergeRows)));
        m_members->clear();
        for (const std::string& name : m_names) {
            const bool found = m_document.model()->graph.find(name).valid();
            addRow(m_members, {displayed(name) + (found ? "" : " (not in this graph)"), "Remove"});
        }
        closeList(m_members, names.size());
        m_clear->setEnabled(!names.empty());
        m_problem->hide();
        m_answer->setText(answer());
        showPath();
        followSelection();
    }

    [[nodiscard]] QString answer() const
    {
        if (!m_document.model()->graph.info.directed)
            return "The graph is undirected, so no path leaves a set and comes back.";
        if (!trial())
            return "Ctrl+click some nodes and add them, to see whether joining them would make a cycle.";
        if (!trial()->isPossible())
            return "No, joining these nodes would make a cycle.";
        return trial()->nodes.size() == 1
                   ? "Add another node to try them together."
                   : "Yes, joining these nodes makes no cycle. The Fusion lens says whether a fuser would.";
    }

    void showPath()
    {
        const QSignalBlocker quiet(m_path);
        const std::span<const NodeId> path = trial() ? std::span(trial()->path) : std::span<const NodeId>();
        m_path->clear();
        for (std::size_t at = 0; at < std::min(path.size(), MostMergeRows); ++at) {
            addRow(m_path, {displayed(m_document.model()->graph.name(path[at])),
                            at == 0 || at + 1 == path.size() ? "in the set" : "outside"});
        }
        closeList(m_path, path.size());
        m_pathTitle->setVisible(!path.empty());
        m_addBetween->setVisible(!path.empty());
        if (!path.empty()) {
            const std::size_t count = trial()->between.size();
            m_addBetween->setText(count == 1 ? "Add the Node Between"
                                             : toQt(concat("Add the ", withCommas(count), " Nodes Between")));
        }
    }

    void followSelection() { m_addSelection->setEnabled(m_view.selection().valid()); }

    void goToStep(int row)
    {
        if (trial() && row >= 0 && row < std::ssize(trial()->path))
            m_view.reveal(trial()->path[static_cast<std::size_t>(row)]);
    }

    void chooseMember(int row, bool removes)
    {
        if (row < 0 || row >= std::ssize(m_names))
            return;
        const std::string name = m_names[static_cast<std::size_t>(row)];
        if (removes)
            removeFromMerge(m_edits, {name});
        else if (const NodeId node = m_document.model()->graph.find(name); node.valid())
            m_view.reveal(node);
    }

    void addNamed()
    {
        if (const NodeId node = m_field->node(); node.valid()) {
            m_field->clear();
            m_problem->hide();
            return addToMerge(m_document, m_edits, m_view, {node});
        }
        m_problem->setText("No node is called '" + m_field->text() + "'.");
        m_problem->setVisible(!m_field->text().isEmpty());
        m_field->setFocus();
    }

    Edits& m_edits;
    View& m_view;
    NodeField* m_field;
    QLabel* m_problem = withRole(named(makeNote(), "mergeProblem"), "problem");
    QPushButton* m_addSelection =
        named(new QPushButton("Add Selection"), "addSelectionToMerge", "Add the selected nodes to the set");
    QPushButton* m_clear = named(new QPushButton("Clear"), "clearMerge", "Clear the set");
    QTreeWidget* m_members = makeList("Nodes tried", 2);
    QLabel* m_answer = named(makeNote(), "mergeAnswer");
    QLabel* m_pathTitle = makeNote("The shortest path out of the set and back:");
    QTreeWidget* m_path = makeList("Path out and back", 2);
    QPushButton* m_addBetween = named(new QPushButton, "addBetweenToMerge", "Add the nodes between to the set");
    std::vector<std::string> m_names; ///< Those that are listed.
};

} // namespace

QWidget* makeMergeSection(OpenDocument& document, Edits& edits, View& view)
{
    return new MergeSection(document, edits, view);
}

} // namespace fxlens
