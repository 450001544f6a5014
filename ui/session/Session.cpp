#include "ui/session/Session.h"

#include "ui/session/Comparison.h"

namespace fxlens {
namespace {

Settings withAnnotations(Settings settings, const Annotations& annotations)
{
    settings.annotations = annotations;
    return settings;
}

} // namespace

class Session::EditCommand : public QUndoCommand
{
public:
    EditCommand(Session& session, const QString& description, Settings after, Merge merge)
        : QUndoCommand(description)
        , m_session(session)
        , m_before(session.ownSettings())
        , m_after(std::move(after))
        , m_merge(merge)
    {
    }

    void undo() override { m_session.applySettings(m_before); }
    void redo() override { m_session.applySettings(m_after); }

    [[nodiscard]] int id() const override { return m_merge == Merge::Yes ? 1 : -1; }
    bool mergeWith(const QUndoCommand* next) override
    {
        if (next->text() != text())
            return false;
        m_after = static_cast<const EditCommand*>(next)->m_after;
        return true;
    }

    /// It is const because QUndoStack hands out nothing else.
    [[nodiscard]] std::array<Settings*, 2> settings() const { return {&m_before, &m_after}; }

private:
    Session& m_session;
    mutable Settings m_before;
    mutable Settings m_after;
    Merge m_merge;
};

Session::Session()
{
    connect(&m_layoutJob, &Job::failed, this, &Session::abandonLayout);
    for (const Job* job : {&m_loadJob, &m_analysisJob, &m_layoutJob}) {
        connect(job, &Job::failed, this, &Session::failed);
        connect(job, &Job::runningChanged, this, &Session::busyChanged);
    }
    connect(&m_watcher, &FileWatcher::changed, this, [this] {
        if (m_loadJob.isRunning()) // which may be the user's opening of another file
            m_watcher.remindLater();
        else
            readAgain(true);
    });
}

void Session::edit(const QString& description, Settings settings, Merge merge)
{
    if (m_comparison) {
        if (settings != Settings{.annotations = settings.annotations})
            return emit failed("Leave the comparison to edit the graph.");
        settings = withAnnotations(ownSettings(), settings.annotations);
    }
    if (settings != ownSettings())
        m_undoStack.push(new EditCommand(*this, description, std::move(settings), merge));
}

void Session::addDependency(NodeId node, NodeId needed)
{
    const Graph& graph = m_model->graph;
    const std::vector<Edge> existing = addedDependencies(m_settings, graph, m_model->index);
    if (std::find(existing.begin(), existing.end(), Edge{needed, node}) != existing.end())
        return;
    Settings settings = m_settings;
    settings.dependencies.push_back({std::string(graph.name(node)), std::string(graph.name(needed)), m_model->index});
    edit("Add Dependency", std::move(settings));
}

std::vector<Settings> Session::history() const
{
    std::vector<Settings> all{ownSettings()};
    for (int step = 0; step < m_undoStack.count(); ++step) {
        for (const Settings* settings : static_cast<const EditCommand*>(m_undoStack.command(step))->settings()) {
            if (*settings != all.back())
                all.push_back(*settings);
        }
    }
    return all;
}

Identities Session::identities() const
{
    identifyComparedNodes();
    return identify({&ownSettings(), 1}, savedView(), *ownGraph().model->document, m_known);
}

void Session::followNodes(const std::function<void(Settings&)>& follow)
{
    for (int step = 0; step < m_undoStack.count(); ++step) {
        for (Settings* settings : static_cast<const EditCommand*>(m_undoStack.command(step))->settings())
            follow(*settings);
    }
    Settings& own = m_comparison ? std::const_pointer_cast<Comparison>(m_comparison)->ownSettings : m_settings;
    const Settings before = own;
    follow(own);
    if (own != before) // a saved workspace has the old names
        m_undoStack.resetClean();
}

void Session::applySettings(const Settings& settings)
{
    if (m_selectedNote && settings.annotations.notes.size() != m_settings.annotations.notes.size())
        selectAll(m_selected);
    if (m_comparison && settings == withAnnotations(ownSettings(), settings.annotations)) {
        std::const_pointer_cast<Comparison>(m_comparison)->ownSettings = settings;
        m_settings.annotations = settings.annotations;
        return updateScene();
    }
    leaveComparison(); // to show what was undone
    m_settings = settings;
    m_layoutJob.cancel();
    m_analysisJob.start([this, analyser = m_analyser, settings](const std::stop_token& stop) {
        return [this, analysis = analyser->analyse(settings, stop)] {
            m_analysis = analysis;
            updateLayout();
            emit analysisChanged();
        };
    });
}

void Session::setLens(const Lens* lens)
{
    if (m_comparison || std::exchange(m_lens, lens) == lens)
        return;
    if (m_foldsKernels)
        updateLayout();
    updateScene();
    emit lensChanged();
}

void Session::setFoldsKernels(bool folds)
{
    m_foldsKernels = folds;
    updateLayout();
    emit viewChanged();
}

void Session::setLayoutEngine(LayoutEngine engine)
{
    m_layoutEngine = engine;
    updateLayout();
    emit viewChanged();
}

void Session::setView(ViewState view)
{
    if (!m_model || view == m_view)
        return;
    m_view = std::move(view);
    updateLayout();
    emit viewChanged();
}

void Session::setOpen(GroupId group, bool open)
{
    ViewState view = m_view;
    if (open)
        openPathTo(*m_model, group, view.open);
    else
        view.open.erase(group);
    setView(std::move(view));
}

void Session::setFocus(const Focus& focus)
{
    emit aboutToJump();
    ViewState view{m_view.open, focus};
    if (focus.kind == Focus::Kind::Inside)
        openPathTo(*m_model, focus.subject.first, view.open);
    setView(std::move(view));
}

void Session::updateLayout()
{
    if (!m_model || m_analysisJob.isRunning()) // which asks again when it ends
        return;
    const LayoutRequest request{m_view,
                                addedDependencies(m_settings, m_model->graph, m_model->index),
                                m_analysis->overview->backEdges,
                                m_layoutEngine,
                                !m_flat,
                                m_foldsKernels ? bundlesOf(m_analysis->reportOf(m_lens)->marks)
                                               : std::vector<Bundle>()};
    if (m_layout && request == m_layout->request) {
        m_layoutJob.cancel();
        updateScene();
        return;
    }
    m_layoutJob.start([this, model = m_model, request](const std::stop_token& stop) {
        return [this, layout = std::make_shared<const Layout>(model, request, stop)] {
            m_layout = layout;
            updateScene();
        };
    });
}

void Session::updateScene()
{
    if (!m_layout)
        return;
    m_scene = std::make_shared<const Scene>(m_layout, m_analysis->reportOf(m_lens), m_settings.annotations);
    emit sceneChanged();
}

void Session::abandonLayout()
{
    if (!m_layout)
        return;
    m_view = m_layout->request.view;
    m_layoutEngine = m_layout->request.engine;
    emit viewChanged();
}

bool Session::isBusy() const
{
    return m_loadJob.isRunning() || m_analysisJob.isRunning() || m_layoutJob.isRunning();
}

QString Session::activity() const
{
    if (m_loadJob.isRunning())
        return "Reading…";
    if (m_analysisJob.isRunning())
        return "Analysing…";
    return m_layoutEngine == LayoutEngine::Dot ? "Waiting for Graphviz…" : "Laying out…";
}

void Session::cancel()
{
    if (m_layoutJob.isRunning())
        abandonLayout();
    m_layoutJob.cancel();
    m_loadJob.cancel();
}

} // namespace fxlens
