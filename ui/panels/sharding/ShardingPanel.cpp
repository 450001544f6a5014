#include "core/lenses/step/StepHeadline.h"
#include "ui/panels/LensPanel.h"
#include "ui/panels/LensPanels.h"
#include "ui/panels/Parts.h"
#include "ui/panels/memory/MemoryControls.h"
#include "ui/panels/sharding/FiguresChart.h"
#include "ui/panels/sharding/MeshEditor.h"
#include "ui/panels/sharding/PlanEdits.h"
#include "ui/panels/sharding/RuleTable.h"
#include "ui/panels/sharding/ShardingSections.h"
#include "ui/panels/step/StepPanels.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"
#include "ui/session/OpenDocument.h"

namespace fxlens {
namespace {

using namespace sharding;

QString headlineOf(const ShardingResult& result)
{
    const PlanFigures& figures = result.figures;
    if (figures.fails && result.run.isPlanned)
        return "DTensor cannot run this plan";
    if (figures.complete && figures.totals.empty())
        return result.run.mesh.empty() ? "Nothing is sharded" : "In this graph no rank sends anything";
    if (!figures.complete && figures.sentBytes == 0)
        return figures.totals.empty() ? "What ranks send is not known"
                                      : toQt(counted(result.run.collectives.size(), "collective"));
    return "In this graph each rank sends " + toQt(figures.sentText());
}

/// What the chart further down says, in brief.
QString verdictOf(const ShardingResult& result, const step::Attempt& step)
{
    std::vector<std::string> lines{step::graphVerdict(result, step)};
    std::erase(lines, "");
    if (result.pinned)
        lines.push_back(concat("Pinned: sends ", result.pinned->sentText(), ", peak ", result.pinned->peakText(), "."));
    return toQt(join(lines, "\n"));
}

QString adviceFor(const ShardingResult& result, const ShardingPlan& plan)
{
    if (result.run.isPlanned)
        return plan.placements.empty() ? "Choose a preset, add a pattern, or place a node from its menu." : "";
    if (!result.run.mesh.empty())
        return "These are the file's own placements. Change the mesh or add a pattern to try a plan.";
    return "To try a plan, choose a preset, or add a mesh dimension and then patterns.";
}

/// The mesh and the plan, who holds the selected tensor, and what the plan costs beside a pinned one.
class ShardingPanel : public LensPanel
{
public:
    ShardingPanel(OpenDocument& document, Edits& edits, View& view)
        : LensPanel(document)
        , m_edits(edits)
        , m_view(view)
        , m_mesh(new MeshEditor(document, edits, view, reporter()))
        , m_patterns(
              new RuleTable("Patterns", "+ Add a pattern", [this](const auto& rows) { return setPatterns(rows); }))
        , m_rules(new RuleTable("Operator rules", "+ Add a rule for an operator",
                                [this](const auto& rows) { return setRules(rows); }))
        , m_holdings(makeHoldingsSection(document, view))
        , m_gpu(makeGpuPicker(document, edits, HeatMap::No))
    {
        m_problem->hide();
        m_rules->setToolTip("Like an einsum: mk,kn->mn. A letter that the result lacks is summed over, and one with ! "
                            "after it is never sharded.");

        auto* title =
            makeRow(nullptr, {grown(makeHeading("Sharding")), makePlanMenus(document, edits, view, reporter())});
        auto* costs = makeRow(nullptr, {grown(m_chartHeading), m_swap, m_pin});
        auto* ofGraph = new QWidget;
        makeColumn(ofGraph, {m_headline, m_verdict}, QMargins());
        makeColumn(this, {title, makeVerdicts(document, ofGraph), m_mesh, m_gpu, m_problem, m_advice, costs, m_chart,
                          m_patterns, m_holdings, m_rules, spareRoom()});

        connect(m_pin, &QPushButton::clicked, this, [this] {
            Settings settings = m_edits.settings();
            auto& [plan, pinned] = settings.sharding;
            pinned = pinned ? std::nullopt : std::optional(plan);
            m_edits.edit(pinned ? "Pin Plan" : "Unpin Plan", settings);
        });
        connect(m_swap, &QPushButton::clicked, this, [this] {
            Settings settings = m_edits.settings();
            if (settings.sharding.pinned)
                std::swap(settings.sharding.plan, *settings.sharding.pinned);
            m_edits.edit("Swap Plans", settings);
        });
        connect(&document, &OpenDocument::stepChanged, this, [this] {
            if (isCurrent())
                showText(*m_verdict, verdictOf(m_document.analysis()->result<ShardingResult>(), m_document.step()));
        });
        connect(&document, &OpenDocument::modelChanged, m_problem, &QWidget::hide);
    }

protected:
    void refresh() override
    {
        const auto& result = m_document.analysis()->result<ShardingResult>();
        const ShardingPlan& plan = m_document.analysis()->settings.sharding.plan;
        const std::vector<MeshDimension>& mesh = result.run.mesh;
        m_headline->setText(headlineOf(result));
        showText(*m_verdict, verdictOf(result, m_document.step()));
        m_mesh->setMesh(mesh);
        showText(*m_advice, adviceFor(result, plan));

        RuleTable::Contents patterns{
            .headings = {"Pattern"}, .blank = {""}, .choices = {"R", "S(0)", "S(1)", "S(2)", "S(-1)", "P(sum)"}};
        for (std::size_t index = 0; index < mesh.size(); ++index) {
            patterns.headings << displayed(dimensionName(mesh, index), 12);
            patterns.blank << "R";
        }
        for (const PlacementRule& rule : plan.placements) {
            QStringList& row = patterns.rows.emplace_back(toQt(rule.pattern));
            std::ranges::transform(rule.placements, std::back_inserter(row), toQt);
        }
        patterns.matches = {result.run.matches.counts.begin(), result.run.matches.counts.end()};
        m_patterns->setContents(patterns);
        RuleTable::Contents rules{.headings = {"Operator", "Rule"}, .blank = {"", ""}};
        for (const auto& [target, equation] : plan.rules)
            rules.rows << QStringList{toQt(target), toQt(equation)};
        m_rules->setContents(rules);

        const bool hasFigures = !mesh.empty() || !result.figures.totals.empty() || result.pinned;
        m_chart->setFigures(result.figures, result.pinned);
        m_pin->setText(result.pinned ? "Unpin" : "Pin to Compare");
        m_swap->setVisible(result.pinned.has_value());
        for (QWidget* part : std::initializer_list<QWidget*>{m_gpu, m_patterns, m_holdings, m_rules})
            part->setVisible(!mesh.empty());
        for (QWidget* part : std::initializer_list<QWidget*>{m_chartHeading, m_pin, m_chart})
            part->setVisible(hasFigures);
    }

private:
    std::function<void(const QString&)> reporter()
    {
        return [this](const QString& problem) { report(problem); };
    }

    /// True if there is no problem.
    bool report(const QString& problem)
    {
        showText(*m_problem, problem);
        return problem.isEmpty();
    }

    bool setPatterns(const RuleTable::Rows& rows)
    {
        ShardingPlan plan = currentPlan(m_document, m_edits);
        plan.placements.clear();
        for (const QStringList& row : rows) {
            PlacementRule& rule = plan.placements.emplace_back(PlacementRule{row.front().toStdString()});
            for (const QString& cell : row.sliced(1)) {
                const auto placement = dtensor::parsePlacement(cell.toStdString());
                rule.placements.push_back(placement ? placement->text() : cell.toStdString());
            }
        }
        return report(editPlan(m_edits, m_view, "Edit Patterns", plan));
    }

    bool setRules(const RuleTable::Rows& rows)
    {
        ShardingPlan plan = currentPlan(m_document, m_edits);
        plan.rules.clear();
        for (const QStringList& row : rows)
            plan.rules.push_back({row[0].toStdString(), row[1].toStdString()});
        return report(editPlan(m_edits, m_view, "Edit Operator Rules", plan));
    }

    Edits& m_edits;
    View& m_view;
    QLabel* m_headline = withRole(named(makeNote(), "shardingHeadline"), "headline");
    QLabel* m_verdict = named(makeNote(), "shardingVerdict");
    QLabel* m_problem = withRole(named(makeNote(), "planProblem"), "problem");
    QLabel* m_advice = makeNote();
    MeshEditor* m_mesh;
    RuleTable* m_patterns;
    RuleTable* m_rules;
    QWidget* m_holdings;
    QWidget* m_gpu;
    QLabel* m_chartHeading = makeHeading("Per rank, in this graph");
    QPushButton* m_pin = withRole(named(new QPushButton, "pinPlan"), "link");
    QPushButton* m_swap = withRole(named(new QPushButton("Swap"), "swapPlans"), "link");
    FiguresChart* m_chart = new FiguresChart;
};

} // namespace

LensUi shardingUi()
{
    return {.id = "sharding",
            .makePanel = makeWithAll<ShardingPanel>,
            .addMenuEntries = addPlacementMenus,
            .detailLabel = "Planned",
            .detailText = [](const Analysis& analysis, NodeId node) {
                const auto& result = analysis.result<ShardingResult>();
                return result.run.isPlanned ? result.placementText(node) : "";
            }};
}

} // namespace fxlens
