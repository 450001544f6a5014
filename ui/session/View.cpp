#include "ui/session/View.h"

#include "core/lenses/step/StepPicture.h"
#include "ui/session/Edits.h"
#include "ui/session/OpenDocument.h"

namespace fxlens {

View::View(OpenDocument& document, const Edits& edits)
    : m_document(document)
    , m_edits(edits)
{
    document.setViewSaver([this] { return savedView(); });
    connect(&m_layoutJob, &Job::failed, this, &View::abandonLayout);
    connect(&m_layoutJob, &Job::failed, this, &View::failed);
    connect(&m_layoutJob, &Job::runningChanged, this, &View::busyChanged);
    connect(&edits, &Edits::changed, this, &View::followEdit);
    connect(&document, &OpenDocument::busyChanged, this, &View::busyChanged);
    connect(&document, &OpenDocument::reanalysed, this, &View::updateLayout);
    connect(&document, &OpenDocument::modelReplaced, this, &View::takeModel);
    for (const auto signal : {&View::viewChanged, &View::selectionChanged, &View::lensChanged})
        connect(&document, &OpenDocument::modelAnnounced, this, signal);
    connect(&document, &OpenDocument::aboutToOpen, this, [this](const SavedView& saved) {
        m_lens = findLens(saved.lens);
        m_layoutEngine = saved.layout;
        m_foldsKernels = saved.foldsKernels;
        m_picture = saved.picture;
    });
    connect(&document, &OpenDocument::aboutToCompare, this, [this] {
        m_hidden = Own{m_state, m_selected, m_lens};
        setLens(nullptr);
    });
    connect(&document, &OpenDocument::aboutToShowStep, this, [this] {
        m_hidden = Own{m_state, m_selected};
        if (!m_lens || !step::showsSteps(m_lens))
            setLens(findLens("memory"));
    });
}

void View::takeModel(const Loaded& loaded)
{
    const std::optional<Own> own =
        m_document.comparison() || m_document.showsStep() ? std::nullopt : std::exchange(m_hidden, std::nullopt);
    m_state = own ? own->state : loaded.view;
    m_selected = own ? own->selected : loaded.selection;
    m_lens = own && own->lens ? *own->lens : m_lens;
    m_selectedNote.reset();
    m_layout.reset();
    m_scene.reset();
    updateLayout();
}

void View::followEdit(const Settings& before)
{
    if (m_selectedNote && before.annotations.notes.size() != m_edits.settings().annotations.notes.size())
        selectAll(m_selected);
    if (m_document.comparison())
        updateScene();
    else
        updateLayout();
}

SavedView View::savedView() const
{
    const Own own = m_document.comparison() && m_hidden ? *m_hidden : Own{m_state, m_selected};
    const Lens* lens = own.lens.value_or(m_lens);
    SavedView saved{.showsStep = m_document.showsStep(),
                    .lens = std::string(lens ? lens->id : ""),
                    .flat = m_document.isFlat(),
                    .layout = m_layoutEngine,
                    .foldsKernels = m_foldsKernels,
                    .picture = m_picture};
    const GraphModel* opened = m_document.ownGraph().model.get();
    const GraphModel* model = saved.showsStep ? m_document.model().get() : opened;
    if (!model)
        return saved;
    saveView(*model, own.state, own.selected.empty() ? Entry() : own.selected.front(), saved);
    saved.graphIndex = opened->index;
    saved.graphTitle = graphTitle(opened->graph.info);
    for (std::size_t index = 1; index < own.selected.size(); ++index)
        saved.alsoSelected.push_back(saveEntry(*model, own.selected[index]));
    return saved;
}

void View::setFlat(bool flat)
{
    m_document.setFlat(flat, [this] { select(selection(), Reveal::Yes); });
}

void View::setLens(const Lens* lens)
{
    if (m_document.comparison() || std::exchange(m_lens, lens) == lens)
        return;
    if (!step::showsSteps(lens))
        m_document.leaveStep();
    if (m_foldsKernels)
        updateLayout();
    updateScene();
    emit lensChanged();
}

void View::setFoldsKernels(bool folds)
{
    m_foldsKernels = folds;
    updateLayout();
    emit viewChanged();
}

void View::setLayoutEngine(LayoutEngine engine)
{
    m_layoutEngine = engine;
    updateLayout();
    emit viewChanged();
}

void View::setState(ViewState state)
{
    if (!m_document.model() || state == m_state)
        return;
    m_state = std::move(state);
    updateLayout();
    emit viewChanged();
}

void View::setOpen(GroupId group, bool open)
{
    ViewState view = m_state;
    if (open)
        openPathTo(*m_document.model(), group, view.open);
    else
        view.open.erase(group);
    setState(std::move(view));
}

void View::setFocus(const Focus& focus)
{
    emit aboutToJump();
    ViewState view{m_state.open, focus};
    if (focus.kind == Focus::Kind::Inside)
        openPathTo(*m_document.model(), focus.subject.first, view.open);
    setState(std::move(view));
}

void View::updateLayout()
{
    if (!m_document.model() || m_document.isAnalysing()) // which asks again when it ends
        return m_layoutJob.cancel();
    LayoutRequest request{
        m_state,
        m_document.picture()
            ? std::vector<Edge>()
            : addedDependencies(m_edits.settings(), m_document.model()->graph, m_document.model()->index),
        m_document.analysis()->overview->backEdges,
        m_layoutEngine,
        !m_document.isFlat(),
        m_foldsKernels ? bundlesOf(m_document.analysis()->reportOf(m_lens)->marks) : std::vector<Bundle>()};
    if (m_layout && request == m_layout->request) {
        m_layoutJob.cancel();
        updateScene();
        return;
    }
    if (!m_layout) // Graphviz may take minutes, and there is a picture to work in meanwhile
        request.engine = LayoutEngine::Layered;
    m_layoutJob.start([this, model = m_document.model(), request](const std::stop_token& stop) {
        return [this, layout = std::make_shared<const Layout>(model, request, stop)] {
            m_layout = layout;
            updateScene();
            if (layout->request.engine != m_layoutEngine)
                updateLayout();
        };
    });
}

void View::updateScene()
{
    if (!m_layout)
        return;
    m_scene = std::make_shared<const Scene>(m_layout, m_document.analysis()->reportOf(m_lens),
                                            m_edits.settings().annotations);
    emit sceneChanged();
}

void View::abandonLayout()
{
    if (!m_layout)
        return;
    m_state = m_layout->request.view;
    m_layoutEngine = m_layout->request.engine;
    emit viewChanged();
}

bool View::isBusy() const
{
    return m_document.isReading() || m_document.isAnalysing() || m_document.isPredicting() || m_layoutJob.isRunning();
}

void View::cancel()
{
    if (m_layoutJob.isRunning())
        abandonLayout();
    m_layoutJob.cancel();
    m_document.stopReading();
}

} // namespace fxlens
