#include "core/lenses/fusion/Outlook.h"
#include "core/lenses/fusion/Switches.h"
#include "ui/panels/LensPanel.h"
#include "ui/panels/LensPanels.h"
#include "ui/panels/Parts.h"
#include "ui/panels/ScriptPreview.h"
#include "ui/panels/fusion/FuserSections.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

namespace fxlens {
namespace {

QString asSentence(std::string_view phrase)
{
    const QString text = toQt(phrase);
    return text.left(1).toUpper() + text.mid(1);
}

QString headlineOf(const FusionResult& result)
{
    if (!result.plan)
        return result.isDefault ? "Choose a preset" : "Nothing to fuse";
    const bool saves = result.unfused && result.unfused->launches != result.totals.launches;
    return toQt(concat(counted(result.totals.launches, "kernel"),
                       saves ? ", against " + withCommas(result.unfused->launches) + " unfused" : ""));
}

QString totalsOf(const FusionResult& result)
{
    if (!result.plan && result.isDefault)
        return "A graph this large gets no prediction until you ask for one.";
    if (!result.plan)
        return "This graph has none of PyTorch's operators. Open an FX graph or TorchScript IR.";
    const std::string fused = counted(result.totals.fusedKernels, "fused kernel");
    if (!result.unfused)
        return toQt(concat("Real: the file holds ", fused, ", so nothing is predicted."));
    const std::string traffic = result.totals.bytes > 0 ? concat("Memory traffic is ", result.totals.trafficText(),
                                                                 ", against ", result.unfused->trafficText(), ".")
                                : result.totals.complete
                                    ? ""
                                    : "Memory traffic needs shapes, and values for their symbols from the Memory lens.";
    if (result.plan->isReal)
        return toQt(concat("Real: the file holds ", fused, ". ",
                           result.totals.bytes > 0 ? "Predicted m" + traffic.substr(1) : traffic));
    return toQt(concat("Predicted for ", result.preset, result.isDefault ? ", the default here" : "", ": ", fused, ". ",
                       traffic));
}

/// Reasons, each with the number of its nodes. Choosing one goes to the next of them.
class ReasonList : public QWidget
{
public:
    ReasonList(const QString& name, View& view)
        : m_list(makeList(name, 2))
    {
        m_list->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
        makeColumn(this, {m_list}, QMargins());
        onRowChosen(m_list, [this, &view](int row) {
            const std::vector<NodeId>& nodes = m_refusals[static_cast<std::size_t>(row)].nodes;
            const auto next = std::ranges::upper_bound(nodes, view.selection().node);
            view.reveal(next == nodes.end() ? nodes.front() : *next);
        });
    }

    void list(std::vector<fusion::Refusal> refusals)
    {
        m_refusals = std::move(refusals);
        m_list->clear();
        for (const fusion::Refusal& refusal : m_refusals) {
            addRow(m_list, {asSentence(refusal.reason), toQt(withCommas(refusal.nodes.size()))})
                ->setToolTip(0, plainTooltip(asSentence(refusal.reason) + ".\nClick to go to the next such node."));
        }
        m_list->setFixedHeight(std::max(0, m_list->sizeHintForRow(0)) * static_cast<int>(m_refusals.size()) + 4);
        setVisible(!m_refusals.empty());
    }

private:
    QTreeWidget* m_list;
    std::vector<fusion::Refusal> m_refusals;
};

/// The totals, what became of the selected node, the settings, the comparison, and why nodes are left out.
class FusionPanel : public LensPanel
{
public:
    FusionPanel(OpenDocument& document, Edits& edits, View& view)
        : LensPanel(document)
        , m_view(view)
        , m_predicting{makeFuserPicker(document, edits), makeFuserComparison(document, edits),
                       makeFuserSwitches(document, edits)}
        , m_suggestions(makeFuserSuggestions(document, edits))
    {
        auto* script = named(makeScriptLink(document), "showFusionScript");

        auto* title = makeRow(nullptr, {grown(makeHeading("Fusion")), script});
        const auto [picker, comparison, switches] = m_predicting;
        makeColumn(this, {title, m_headline, m_selected, m_totals, m_outlook, m_problems, picker, m_suggestions,
                          comparison, m_cudaHeading, m_cudaVerdict, m_obstacles, m_reasonsHeading, m_reasons, switches,
                          m_notesHeading, m_notes, spareRoom(1)});

        connect(&view, &View::selectionChanged, this, [this] {
            if (isCurrent())
                describeSelection();
        });
    }

protected:
    void refresh() override
    {
        const FusionResult& fusion = result();
        m_headline->setText(headlineOf(fusion));
        m_totals->setText(totalsOf(fusion));
        QStringList problems;
        QStringList notes;
        for (const fusion::Remark& remark : fusion.plan ? fusion.plan->remarks : std::vector<fusion::Remark>())
            (remark.severity == Severity::Note ? notes : problems) << toQt(remark.message);
        showText(*m_problems, problems.join(' '));
        showText(*m_notes, notes.join(' '));
        m_notesHeading->setVisible(!notes.isEmpty());
        for (QWidget* part : m_predicting)
            part->setVisible(!fusion.preset.empty());
        m_suggestions->setVisible(fusion.plan && fusion.plan->fuser == fusion::InductorPreset);
        QStringList outlook;
        for (const std::string& line : fusion::outlookOf(fusion))
            outlook << displayed(line);
        showText(*m_outlook, outlook.join('\n'));
        m_reasons->list(fusion.plan ? fusion.plan->refusals() : std::vector<fusion::Refusal>());
        m_reasonsHeading->setVisible(!m_reasons->isHidden());
        const auto& cudaGraph = fusion.cudaGraph;
        const bool mayRecord = cudaGraph && cudaGraph->recording != inductor::Recording::NoGpu;
        m_cudaHeading->setVisible(mayRecord);
        showText(*m_cudaVerdict, mayRecord ? toQt(fusion::verdictOf(*cudaGraph)) : QString());
        m_obstacles->list(mayRecord ? fusion::obstaclesOf(*cudaGraph) : std::vector<fusion::Refusal>());
        describeSelection();
    }

private:
    [[nodiscard]] const FusionResult& result() const { return m_document.analysis()->result<FusionResult>(); }

    void describeSelection()
    {
        const NodeId node = m_view.selection().node;
        const FusionResult& fusion = result();
        if (!node.valid() || !fusion.plan)
            return showText(*m_selected, {});
        const auto kernels = fusion.fusedKernelsOf(node);
        std::string text = concat("'", elided(m_document.model()->graph.name(node), 40), "' ");
        if (!kernels.empty()) {
            const auto& [number, kernel] = kernels.front();
            text += concat("is in kernel ", std::to_string(number), kernel->name.empty() ? "" : ", ",
                           elided(kernel->name, 60), ", of ", counted(kernel->nodes.size(), "node"),
                           kernel->bytes ? ", which moves " + formatBytes(*kernel->bytes) : "", ".",
                           kernels.size() > 1 ? " It is computed again in " + counted(kernels.size() - 1, "other") + "."
                                              : "");
        } else if (const std::string_view reason = fusion.plan->reasons[node]; !reason.empty()) {
            text += concat("is not fused: ", reason, ".");
        } else {
            text += "does no work on tensors, and needs no kernel.";
        }
        showText(*m_selected, displayed(text));
    }

    View& m_view;
    QLabel* m_headline = withRole(named(makeNote(), "fusionHeadline"), "headline");
    QLabel* m_totals = named(makeNote(), "fusionTotals");
    QLabel* m_problems = withRole(named(makeNote(), "fusionProblems"), "problem");
    QLabel* m_selected = withRole(named(makeNote(), "fusionOfSelection"), "code");
    std::array<QWidget*, 3> m_predicting; ///< These have no place beside TorchScript's real groups.
    QWidget* m_suggestions;
    QLabel* m_outlook = named(makeNote(), "fusionOutlook");
    QLabel* m_cudaHeading = makeHeading("CUDA graph");
    QLabel* m_cudaVerdict = named(makeNote(), "cudaGraphVerdict");
    ReasonList* m_obstacles = new ReasonList("Obstacles", m_view);
    QLabel* m_reasonsHeading = makeHeading("Not fused");
    ReasonList* m_reasons = new ReasonList("Reasons", m_view);
    QLabel* m_notesHeading = makeHeading("Limits");
    QLabel* m_notes = makeNote();
};

} // namespace

LensUi fusionUi()
{
    return {.id = "fusion", .makePanel = makeWithAll<FusionPanel>};
}

} // namespace fxlens
