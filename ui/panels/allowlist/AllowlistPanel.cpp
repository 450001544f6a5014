#include "ui/panels/LensPanel.h"
#include "ui/panels/LensPanels.h"
#include "ui/panels/Parts.h"
#include "ui/panels/ScriptPreview.h"
#include "ui/panels/allowlist/AllowlistEdits.h"
#include "ui/panels/allowlist/CallableTree.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QLineEdit>
#include <QShortcut>

namespace fxlens {
namespace {

/// What the edits do to the graph, the tree of callables with its buttons, and the list of edits.
class AllowlistPanel : public LensPanel
{
public:
    AllowlistPanel(OpenDocument& document, Edits& edits, View& view)
        : LensPanel(document)
        , m_edits(edits)
        , m_view(view)
    {
        m_filter->setPlaceholderText("A callable, a glob or a module");
        m_filter->setClearButtonEnabled(true);
        m_editList->setMaximumHeight(120);
        auto* buttons = new QHBoxLayout;
        addButton(*buttons, "Allow", AllowlistAction::Allow,
                  "allow_in_graph: the call becomes one node, and Dynamo does not look inside");
        addButton(*buttons, "Disallow", AllowlistAction::Disallow, "disallow_in_graph: the graph breaks at each call");
        addButton(*buttons, "Disable", AllowlistAction::Disable,
                  "torch.compiler.disable: the typed module, or the selected group's, runs eagerly");
        addButton(*buttons, "Reset", AllowlistAction::Reset, "Back to what the rules say");
        auto* script = named(makeScriptLink(document), "showScript");

        auto* title = makeRow(nullptr, {grown(makeHeading("Allowlist")), script});
        makeColumn(this,
                   {title, m_headline, m_doubts, m_filter, buttons, grown(m_tree), m_rule, m_editsHeading, m_editList});

        connect(m_filter, &QLineEdit::textChanged, this, [this](const QString& text) {
            m_tree->setFilter(text);
            showSubject();
        });
        connect(m_tree, &QTreeWidget::itemSelectionChanged, this, &AllowlistPanel::showSubject);
        connect(&view, &View::selectionChanged, this, [this] {
            if (m_view.selection().node != m_tree->selectedNode())
                m_tree->clearSelection();
            showSubject();
        });
        onRowChosen(m_tree, [this](int) {
            const auto& source = m_document.analysis()->result<AllowlistResult>().source;
            if (const NodeId node = m_tree->selectedNode(); node.valid())
                m_view.reveal(source ? source->index : m_document.model()->index, node);
        });
        onRowChosen(m_editList, [this](int row) { chooseEdit(row, m_editList->currentColumn() == 2); });
        new QShortcut(
            QKeySequence::Delete, m_editList, this, [this] { chooseEdit(m_editList->currentIndex().row(), true); },
            Qt::WidgetShortcut);
    }

protected:
    void refresh() override
    {
        const auto& analysis = m_document.analysis();
        m_tree->setResult({analysis, &result()});
        const AllowlistResult& shown = analysis->result<AllowlistResult>();
        const std::string several =
            shown.program ? "" : severalFramesNote(*m_document.model()->document, m_document.model()->graph.info);
        m_headline->setText(toQt(
            concat(shown.program
                       ? "The program: " + shown.program->text()
                       : concat(counted(result().graphCount, "graph"), ", ", counted(result().breaks.size(), "break")),
                   shown.fullgraph ? (*shown.fullgraph ? " · fullgraph passes" : " · fullgraph fails")
                   : shown.program ? " that the file shows"
                                   : " within this graph")));
        std::string notes = result().rulesNote.empty()
                                ? concat("Rules of torch ", result().allowlist.rules().version(), ".")
                                : result().rulesNote;
        notes += several.empty() ? "" : " " + several;
        notes += shown.source ? " Edits act on the graph of Dynamo, whose calls are listed here." : "";
        if (result().regions.size() > result().graphCount)
            notes += concat(" The graphs run as ", counted(result().regions.size(), "region"),
                            ", since equal code is compiled once.");
        if (!result().certain())
            notes += concat(" Not certain: ", join(result().doubts, ". "), ".");
        if (const std::string& format = m_document.model()->graph.info.format;
            result().callables.empty() && (format == "dot" || format == "onnx")) {
            m_headline->setText("Nothing for Dynamo to trace");
            notes = "This graph has none of PyTorch's calls. Open an FX graph, or a capture of torch.compile.";
        }
        m_doubts->setText(displayed(notes, 700));
        listEdits();
        showSubject();
    }

private:
    /// That of the graph that the edits act on.
    [[nodiscard]] const AllowlistResult& result() const
    {
        const auto& shown = m_document.analysis()->result<AllowlistResult>();
        return shown.source ? *shown.source->result : shown;
    }

    /// What a button acts on: the tree's selected row, else the typed text, else the selection on the canvas.
    [[nodiscard]] std::string subjectFor(AllowlistAction action) const
    {
        if (action != AllowlistAction::Disable && !m_tree->selectedName().empty())
            return m_tree->selectedName();
        if (!m_filter->text().trimmed().isEmpty())
            return m_filter->text().trimmed().toStdString();
        const std::string callable = selectedCallable(m_document, m_view);
        return action == AllowlistAction::Disable || (action == AllowlistAction::Reset && callable.empty())
                   ? selectedModule(m_document, m_view)
                   : callable;
    }

    void addButton(QBoxLayout& layout, const QString& text, AllowlistAction action, const QString& help)
    {
        auto* button = withRole(new QPushButton(text), "compact");
        button->setObjectName(text.toLower());
        button->setToolTip(help);
        layout.addWidget(button);
        m_buttons.emplace_back(button, action);
        connect(button, &QPushButton::clicked, this, [this, action] {
            editAllowlist(m_document, m_edits, m_view, {action, subjectFor(action)});
        });
    }

    void showSubject()
    {
        if (!isCurrent())
            return;
        for (const auto& [button, action] : m_buttons)
            button->setEnabled(!subjectFor(action).empty());
        const std::string name = subjectFor(AllowlistAction::Disallow);
        const Allowlist& allowlist = result().allowlist;
        if (name.empty())
            return m_rule->setText("Select a callable here or a node on the canvas, or type a name.");
        if (name.find_first_of("*?") != std::string::npos || allowlist.rules().isNamespace(name))
            return m_rule->setText(displayed(concat("The buttons act on everything in ", name, ".")));
        const Verdict verdict = allowlist.verdict(name);
        if (verdict.inferred && m_tree->selectedName().empty() && !m_filter->text().trimmed().isEmpty()) {
            return m_rule->setText(displayed(
                concat("No callable of torch is called ", name,
                       ". Select a row, or press Allow if it is a function of yours, or Disable if it is a module.")));
        }
        std::vector<std::string> aliases = allowlist.aliases(name);
        std::erase(aliases, name);
        m_rule->setText(displayed(
            concat(name, " is ", verdict.verdict, verdict.inferred ? " (inferred)" : "", ": ", verdict.rule, ".",
                   aliases.empty() ? "" : concat(" Also called ", elided(join(aliases, ", "), 90), "."))));
    }

    [[nodiscard]] std::pair<const EditProblem*, Severity> problemWith(const AllowlistEdit& edit) const
    {
        for (const auto& [problems, severity] :
             {std::pair{&result().allowlist.rejected(), Severity::Error}, {&result().idle, Severity::Note}}) {
            const auto found = std::find_if(problems->begin(), problems->end(),
                                            [&](const EditProblem& problem) { return problem.edit == edit; });
            if (found != problems->end())
                return {&*found, severity};
        }
        return {};
    }

    void listEdits()
    {
        m_editList->clear();
        for (const AllowlistEdit& edit : result().allowlist.settings().edits) {
            const auto [problem, severity] = problemWith(edit);
            QTreeWidgetItem* item = addRow(m_editList, {displayed(concat(actionName(edit.action), " ", edit.pattern)),
                                                        !problem                      ? ""
                                                        : severity == Severity::Error ? "rejected"
                                                                                      : "no effect",
                                                        "Remove"});
            if (problem) {
                item->setIcon(0, severityIcon(severity));
                item->setToolTip(0, plainTooltip(displayed(problem->reason)));
            }
        }
        m_editList->setVisible(m_editList->topLevelItemCount() > 0);
        m_editsHeading->setVisible(m_editList->topLevelItemCount() > 0);
    }

    void chooseEdit(int row, bool removes)
    {
        if (row < 0)
            return;
        const AllowlistEdit edit = result().allowlist.settings().edits[static_cast<std::size_t>(row)];
        if (const EditProblem* problem = problemWith(edit).first; problem)
            m_rule->setText(displayed(problem->reason));
        if (!removes)
            return;
        Settings settings = m_edits.settings();
        std::erase(settings.allowlist.edits, edit);
        m_edits.edit("Remove Allowlist Edit", std::move(settings));
    }

    Edits& m_edits;
    View& m_view;
    QLabel* m_headline = withRole(named(makeNote(), "allowlistHeadline"), "headline");
    QLabel* m_doubts = makeNote();
    QLineEdit* m_filter = named(new QLineEdit, "callableFilter", "Callable, namespace, glob or module");
    std::vector<std::pair<QPushButton*, AllowlistAction>> m_buttons;
    CallableTree* m_tree = new CallableTree;
    QLabel* m_rule = named(makeNote(), "rule");
    QLabel* m_editsHeading = makeHeading("Edits");
    QTreeWidget* m_editList = makeList("Edits", 3);
};

} // namespace

LensUi allowlistUi()
{
    return {.id = "allowlist", .makePanel = makeWithAll<AllowlistPanel>, .addMenuEntries = addAllowlistEntries};
}

} // namespace fxlens
