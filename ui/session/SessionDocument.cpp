// The part of Session that reads documents and switches between their graphs.
#include "core/base/Error.h"
#include "core/io/Open.h"
#include "core/lenses/cycles/ranks/Ranks.h"
#include "core/run/Inline.h"
#include "core/workspace/Renaming.h"
#include "ui/session/Session.h"

namespace fxlens {
namespace {

const Notice* findCutOff(const Document& document)
{
    const auto found = std::find_if(document.notices.begin(), document.notices.end(), [](const Notice& notice) {
        return notice.code == "cut-off" && notice.runsAgo == 0;
    });
    return found == document.notices.end() ? nullptr : &*found;
}

/// `start`, with the parts that it lacks taken from a workspace, which the reading may still bring up to date.
StartState completed(StartState start, const std::shared_ptr<const Workspace>& saved)
{
    if (!start.graph)
        start.graph = [saved](const Document& document) { return restoreGraph(saved->view, document); };
    if (!start.settings)
        start.settings = [saved](const Document&) { return saved->settings; };
    if (!start.view)
        start.view = [saved](const GraphModel& model) { return restoreView(saved->view, model); };
    if (!start.selection)
        start.selection = [saved](const GraphModel& model) { return restoreSelection(saved->view, model); };
    return start;
}

} // namespace

void Session::load(const Reader& read, const StartState& start, bool flat, const std::function<void(Loaded)>& use)
{
    m_progress = std::make_shared<std::atomic<double>>(-1);
    m_loadJob.start([read, start, use, progress = m_progress, flat, engine = m_computeEngine,
                     open = m_model ? m_model->document : nullptr, openRanks = m_ranks,
                     openRun = m_model ? m_model->graph.info.runsAgo : 0](const std::stop_token& stop) {
        const auto document = read({stop, [&](double done) { *progress = done; }});
        *progress = -1;
        Loaded loaded = loadGraph(document, start, flat, engine, stop);
        const std::size_t run = loaded.model->graph.info.runsAgo;
        loaded.ranks = document == open && run == openRun
                           ? openRanks
                           : ranks::checkRanks(*document, *compute::makeEngine(engine), run);
        return [use, loaded = std::move(loaded)] { use(loaded); };
    });
}

void Session::openFiles(const std::vector<std::string>& paths)
{
    openSources({paths});
}

void Session::openText(const std::string& text, const std::string& name)
{
    openSources({.textName = name, .text = text});
}

void Session::openSources(Sources sources)
{
    open({std::move(sources),
          {},
          {.lens = std::string(m_lens ? m_lens->id : ""),
           .flat = m_flat,
           .layout = m_layoutEngine,
           .foldsKernels = m_foldsKernels}});
}

void Session::open(const Workspace& workspace, const StartState& start, const std::function<void()>& opened)
{
    if (m_mayDiscard && !m_mayDiscard())
        return;
    const auto followed = std::make_shared<Workspace>(workspace);
    const auto read = [followed](const ReadJob& job) {
        auto document = std::make_shared<const Document>(inlineGraphs(fxlens::openSources(followed->sources, job)));
        *followed = followedInto(*document, std::move(*followed), job.stop);
        return document;
    };
    const auto use = [this, paths = workspace.sources.paths, view = workspace.view, followed, opened,
                      discarded = ownSettings()](Loaded loaded) {
        if (m_mayDiscard && ownSettings() != discarded) { // the user edited while it was loading
            if (!m_mayDiscard())
                return;
            m_loadJob.cancel(); // a reload of the old files may have begun during the question
        }
        leaveComparison();
        m_paths = std::find(paths.begin(), paths.end(), "-") == paths.end() ? paths : std::vector<std::string>();
        m_undoStack.clear();
        m_settings = loaded.analysis->settings;
        m_known = followed->identities;
        m_flat = view.flat;
        m_layoutEngine = view.layout;
        m_foldsKernels = view.foldsKernels;
        m_picture = view.picture;
        adopt(std::move(loaded), false);
        setLens(findLens(view.lens));
        watchFiles();
        emit documentOpened();
        if (opened)
            opened();
    };
    load(read, completed(start, followed), workspace.view.flat, use);
}

void Session::watchFiles()
{
    std::vector<std::string> files = m_paths;
    for (const Graph& graph : m_model->document->graphs) {
        if (!m_paths.empty())
            files.push_back(graph.info.file);
    }
    m_watcher.watch(std::move(files));
}

SavedView Session::savedView() const
{
    SavedView saved{.lens = std::string(ownLens() ? ownLens()->id : ""),
                    .flat = m_flat,
                    .layout = m_layoutEngine,
                    .foldsKernels = m_foldsKernels,
                    .picture = m_picture};
    const Loaded own = ownGraph();
    saveView(*own.model, own.view, own.selection.empty() ? Entry() : own.selection.front(), saved);
    for (std::size_t index = 1; index < own.selection.size(); ++index)
        saved.alsoSelected.push_back(saveEntry(*own.model, own.selection[index]));
    return saved;
}

StartState Session::currentState() const
{
    return completed({}, std::make_shared<const Workspace>(Workspace{{}, ownSettings(), savedView()}));
}

void Session::reload()
{
    readAgain(false);
}

void Session::readAgain(bool onlyIfWhole)
{
    if (m_paths.empty())
        return;
    const bool wasWhole = !findCutOff(*ownGraph().model->document);
    const auto renaming = std::make_shared<Renaming>();
    identifyComparedNodes();
    const auto followed = std::make_shared<Workspace>(Workspace{{}, ownSettings(), savedView(), m_known});
    const auto steps = std::make_shared<const std::vector<Settings>>(history());
    const auto read = [paths = m_paths, refuseCut = onlyIfWhole && wasWhole, renaming, followed, steps,
                       before = ownGraph().model->document](const ReadJob& job) {
        try {
            auto document = std::make_shared<const Document>(inlineGraphs(fxlens::openFiles(paths, job)));
            if (const Notice* cut = refuseCut ? findCutOff(*document) : nullptr)
                throw Error("it is cut off here", cut->line, cut->file);
            *renaming = Renaming(identify(*steps, followed->view, *before, followed->identities), *document,
                                 before.get(), job.stop);
            renaming->applyTo(followed->settings);
            renaming->applyTo(followed->view);
            return document;
        } catch (const Error& error) {
            throw Error(concat("Still showing the last good version. ", error.describe()));
        }
    };
    load(read, completed({}, followed), m_flat, [this, renaming, steps, onlyIfWhole](Loaded loaded) {
        if (history() != *steps) // an edit of the meantime may name a node that was not looked for
            return readAgain(onlyIfWhole);
        const auto resume = suspendComparison();
        m_known = renaming->lost();
        followNodes([&](Settings& settings) { renaming->applyTo(settings); });
        adopt(std::move(loaded), true);
        watchFiles();
        resume();
    });
}

void Session::showGraph(std::size_t index, NodeId node)
{
    const auto reveal = [this, node] {
        if (node.valid())
            select(Entry::of(node), Reveal::Yes);
    };
    if (!m_model || m_comparison)
        return;
    if (index == m_model->index)
        return reveal();
    const StartState start{[index](const Document&) { return index; }, currentState().settings};
    load([document = m_model->document](const ReadJob&) { return document; }, start, m_flat,
         [this, reveal](Loaded loaded) {
             adopt(std::move(loaded), false);
             reveal();
         });
}

void Session::setFlat(bool flat)
{
    if (!m_model)
        m_flat = flat;
    if (flat == m_flat)
        return;
    StartState start = currentState();
    start.view = nullptr; // the groups of one view mean nothing in the other
    load([document = ownGraph().model->document](const ReadJob&) { return document; }, start, flat,
         [this, flat](Loaded loaded) {
             const auto resume = suspendComparison();
             m_flat = flat;
             adopt(std::move(loaded), false);
             select(selection(), Reveal::Yes);
             resume();
         });
}

void Session::adopt(Loaded loaded, bool sameGraph)
{
    m_analysisJob.cancel();
    m_model = std::move(loaded.model);
    m_analyser = std::move(loaded.analyser);
    m_analysis = std::move(loaded.analysis);
    m_ranks = std::move(loaded.ranks);
    m_view = std::move(loaded.view);
    m_selected = std::move(loaded.selection);
    m_selectedNote.reset();
    m_layout.reset();
    m_scene.reset();
    if (m_comparison || m_analysis->settings == m_settings)
        updateLayout();
    else // the user edited while it was loading
        applySettings(m_settings);
    emit modelChanged(sameGraph);
    emit analysisChanged();
    emit viewChanged();
    emit selectionChanged();
}

} // namespace fxlens
