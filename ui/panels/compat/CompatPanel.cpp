#include "core/base/Error.h"
#include "core/lenses/compat/CompatLens.h"
#include "core/lenses/compat/Gates.h"
#include "ui/panels/LensPanel.h"
#include "ui/panels/LensPanels.h"
#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>

namespace fxlens {
namespace {

constexpr std::size_t MostOperatorRows = 500;

/// The target versions, what follows from them, and the operators that they lack.
class CompatPanel : public LensPanel
{
public:
    CompatPanel(OpenDocument& document, Edits& edits, View& view)
        : LensPanel(document)
        , m_edits(edits)
        , m_view(view)
    {
        auto* form = new QFormLayout;
        addField(*form, "torch", &TargetSettings::torch, knownTorchVersions(), "as the file");
        addField(*form, "Python", &TargetSettings::python, knownPythonVersions(), "not set");
        addField(*form, "At least torch", &TargetSettings::minTorch, {}, "no minimum");
        addField(*form, "At most torch", &TargetSettings::maxTorch, {}, "no maximum");

        makeColumn(this, {makeHeading("Compat"), m_headline, m_summary, form, m_problem, grown(m_operators, 100),
                          makeHeading("With these versions"), m_gates, spareRoom(1)});
        onRowChosen(m_operators, [this](int row) { m_view.reveal(m_nodes[static_cast<std::size_t>(row)]); });
    }

protected:
    void refresh() override
    {
        const TargetSettings& target = m_edits.settings().target;
        for (const auto& [field, member] : m_fields)
            field->setEditText(toQt(target.*member));
        m_problem->hide();
        try {
            const Gates gates = gatesFor(withProducer(target, m_document.model()->graph.info));
            m_gates->setText(
                toQt(trimmed(concat(gates.rangeSentence, "\n", gates.compilerSentence, "\n", gates.gradHookSentence))));
        } catch (const Error& error) {
            m_gates->setText(displayed(error.what()));
        }
        listOperators(m_document.analysis()->result<CompatResult>());
    }

private:
    using Member = std::string TargetSettings::*;

    void addField(QFormLayout& form, const QString& name, Member member, const std::vector<std::string>& choices,
                  const QString& placeholder)
    {
        auto* field = new QComboBox;
        field->setAccessibleName(name);
        field->setEditable(true);
        field->setInsertPolicy(QComboBox::NoInsert);
        field->setCompleter(nullptr); // 2.1 must not become 2.14.1
        field->lineEdit()->setObjectName(name);
        field->lineEdit()->setPlaceholderText(placeholder);
        for (const std::string& choice : choices.empty() ? knownTorchVersions() : choices)
            field->insertItem(0, toQt(choice));
        form.addRow(name, field);
        m_fields.emplace_back(field, member);
        const auto apply = [this, field, member] { setVersion(member, field->currentText()); };
        connect(field, &QComboBox::activated, this, apply);
        connect(field->lineEdit(), &QLineEdit::editingFinished, this, apply);
    }

    void setVersion(Member member, const QString& version)
    {
        Settings settings = m_edits.settings();
        settings.target.*member = version.trimmed().toStdString();
        try {
            checkTarget(settings.target);
        } catch (const Error& error) {
            m_problem->setText(displayed(error.what()));
            m_problem->show();
            return;
        }
        m_problem->hide();
        m_edits.edit("Set Target Version", std::move(settings));
    }

    void listOperators(const CompatResult& result)
    {
        const std::string torch = "torch " + (result.torch ? result.torch->text() : "?");
        const std::string headline =
            !result.measuredOn ? concat("The operators of ", torch, " were not measured.")
            : result.missing.empty()
                ? concat(torch, " has every ", result.unknown.empty() ? "" : "known ", "operator of this graph.")
                : concat(torch, " lacks ", counted(result.missing.size(), "operator"), ".");
        m_headline->setText(displayed(headline));
        std::string summary;
        if (result.uses->oldestTorch)
            summary += concat(" The oldest measured torch with them all is ", result.uses->oldestTorch->text(), ".");
        if (!result.unknown.empty())
            summary += concat(" That leaves out ", counted(result.unknown.size(), "operator"),
                              " that the table does not know, which may need a newer torch.");
        if (!result.transforms->nodes().empty())
            summary +=
                concat(" Under a functorch transform: ", counted(result.transforms->nodes().size(), "node"), ".");
        showText(*m_summary, displayed(trimmed(summary)));

        m_operators->clear();
        m_nodes.clear();
        for (const auto& [uses, severity] : {std::pair{&result.missing, Severity::Error},
                                             {&result.missingNearby, Severity::Warning},
                                             {&result.unknown, Severity::Note}}) {
            for (const OperatorUse* use : std::span(*uses).first(std::min(uses->size(), MostOperatorRows))) {
                addRow(m_operators,
                       {displayed(use->target), use->versions ? toQt("in " + versionsText(use->versions)) : "unknown"})
                    ->setIcon(0, severityIcon(severity));
                m_nodes.push_back(use->nodes.front());
            }
        }
        m_operators->setVisible(!m_nodes.empty());
    }

    Edits& m_edits;
    View& m_view;
    std::vector<std::pair<QComboBox*, Member>> m_fields;
    QLabel* m_problem = withRole(named(makeNote(), "versionProblem"), "problem");
    QLabel* m_gates = named(makeNote(), "gates");
    QLabel* m_headline = withRole(named(makeNote(), "compatSummary"), "headline");
    QLabel* m_summary = makeNote();
    QTreeWidget* m_operators = makeList("Missing", 2);
    std::vector<NodeId> m_nodes;
};

} // namespace

LensUi compatUi()
{
    return {.id = "compat", .makePanel = makeWithAll<CompatPanel>};
}

} // namespace fxlens
