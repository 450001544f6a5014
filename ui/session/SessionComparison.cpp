// The part of Session that shows a comparison in the place of the open graph.
//
// Meanwhile the model is that of the merged graph and the settings are empty but for annotations, so that no edit lands
// on the wrong node. The session's own graph, view and settings wait in the Comparison.
#include "core/diff/comparison/Counterpart.h"
#include "core/io/Open.h"
#include "ui/session/Comparison.h"
#include "ui/session/Session.h"

namespace fxlens {
namespace {

/// The merged graph, ready to show. The panels need an analysis, but only its overview is shown.
Loaded loadMerged(const MergedGraph& merged, bool flat, compute::EngineChoice engine, const std::stop_token& stop)
{
    const auto analyser = std::make_shared<Analyser>(merged.model, !flat, engine);
    Analysis analysis = *analyser->analyse({}, stop);
    analysis.overview = merged.report;
    Loaded loaded{merged.model, analyser, std::make_shared<const Analysis>(std::move(analysis))};
    loaded.view.open = merged.groupsToOpen();
    if (!merged.steps.empty()) {
        loaded.selection = {Entry::of(merged.steps.front().node)};
        openPathTo(*merged.model, merged.model->parentOf(loaded.selection.front()), loaded.view.open);
    }
    return loaded;
}

Comparison compareWith(const Loaded& own, const Settings& settings, const ComparisonRequest& request, bool flat,
                       const ReadJob& job)
{
    const GraphModel& model = *own.model;
    const auto document =
        request.paths.empty() ? model.document : std::make_shared<const Document>(openFiles(request.paths, job));
    const std::size_t index = request.graph && *request.graph < document->graphs.size()
                                  ? *request.graph
                                  : counterpartOf(*model.document, model.index, *document);
    std::array<const Graph*, 2> graphs{&document->graphs[index], &model.graph};
    std::array<Totals, 2> totals = own.analyser->withInput(settings, [&](const LensInput& input) {
        GraphCache cache(*graphs[0]);
        return std::array{totalsOf({*document, index, settings, input.engine, cache}), totalsOf(input)};
    });
    if (request.swapped) {
        std::swap(graphs[0], graphs[1]);
        std::swap(totals[0], totals[1]);
    }
    const auto [a, b] = graphs;
    return {request, namesApart(a->info, b->info), totalRows(totals[0], totals[1]),
            MergedGraph(*a, *b, diffGraphs(*a, *b, job.stop), !flat, job.stop)};
}

} // namespace

Loaded Session::ownGraph() const
{
    return m_comparison ? m_comparison->own : Loaded{m_model, m_analyser, m_analysis, m_ranks, m_view, m_selected};
}

const Settings& Session::ownSettings() const
{
    return m_comparison ? m_comparison->ownSettings : m_settings;
}

const Lens* Session::ownLens() const
{
    return m_comparison ? m_comparison->ownLens : m_lens;
}

void Session::compare(const ComparisonRequest& request)
{
    if (!m_model)
        return;
    m_progress = std::make_shared<std::atomic<double>>(-1);
    m_loadJob.start([this, request, own = ownGraph(), settings = ownSettings(), flat = m_flat,
                     engine = m_computeEngine](const std::stop_token& stop) {
        const auto comparison = std::make_shared<Comparison>(compareWith(own, settings, request, flat, {stop}));
        return [this, comparison, loaded = loadMerged(comparison->merged, flat, engine, stop)] {
            if (!m_comparison)
                emit aboutToCompare();
            comparison->own = ownGraph();
            comparison->ownSettings = ownSettings();
            comparison->ownLens = ownLens();
            m_layoutJob.cancel();
            setLens(nullptr);
            m_comparison = comparison;
            m_settings = {.annotations = comparison->ownSettings.annotations};
            adopt(loaded, false);
            emit comparisonChanged();
        };
    });
}

void Session::leaveComparison()
{
    const std::shared_ptr<const Comparison> comparison = std::exchange(m_comparison, nullptr);
    if (!comparison)
        return;
    m_layoutJob.cancel();
    m_settings = comparison->ownSettings;
    adopt(comparison->own, false);
    setLens(comparison->ownLens);
    emit comparisonChanged();
}

std::function<void()> Session::suspendComparison()
{
    if (!m_comparison)
        return [] {};
    const ComparisonRequest request = m_comparison->request;
    leaveComparison();
    return [this, request] { compare(request); };
}

} // namespace fxlens
