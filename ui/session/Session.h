#pragma once

#include "core/workspace/Workspace.h"
#include "ui/scene/Scene.h"
#include "ui/session/FileWatcher.h"
#include "ui/session/Job.h"
#include "ui/session/Loading.h"

#include <QUndoStack>
#include <atomic>

namespace fxlens {

struct Comparison;
struct ComparisonRequest;
struct ReadJob;

/// The state that a window's widgets share: the open graph, the user's edits, the view and the selection.
///
/// A change starts jobs, and signals announce each result as it arrives: first the model and the analysis, then the
/// scene. If reading fails, what is open stays open.
class Session : public QObject
{
    Q_OBJECT

public:
    enum class Reveal : bool { No, Yes };
    enum class Merge : bool { No, Yes };

    Session();

    // The document. These are in SessionDocument.cpp.

    /// The functions that `start` has replace those parts of the workspace. `opened` runs once it is open.
    void open(const Workspace& workspace, const StartState& start = {}, const std::function<void()>& opened = {});
    /// These two keep the lens and the kind of layout.
    void openFiles(const std::vector<std::string>& paths);
    void openText(const std::string& text, const std::string& name);
    /// Reads the files again, and keeps the view, the selection and the edits.
    void reload();
    /// Asked before another document replaces this one and its edits. It returns false to stay.
    void setDiscardGuard(std::function<bool()> guard) { m_mayDiscard = std::move(guard); }
    /// With a node, it also selects and reveals it.
    void showGraph(std::size_t index, NodeId node = {});
    void setFlat(bool flat);

    /// Empty if the document was pasted.
    [[nodiscard]] const std::vector<std::string>& paths() const { return m_paths; }
    [[nodiscard]] bool isFlat() const { return m_flat; }
    /// These two are null until a graph is open.
    [[nodiscard]] const std::shared_ptr<const GraphModel>& model() const { return m_model; }
    [[nodiscard]] const std::shared_ptr<const Analysis>& analysis() const { return m_analysis; }
    /// Null unless the document has several ranks. It points into the document.
    [[nodiscard]] const std::shared_ptr<const ranks::RankReport>& ranks() const { return m_ranks; }
    /// Null until the open graph is laid out.
    [[nodiscard]] const std::shared_ptr<const Scene>& scene() const { return m_scene; }

    // Comparing. These are in SessionComparison.cpp.

    /// Shows a merged graph in the place of the open one, without lenses and edits.
    void compare(const ComparisonRequest& request);
    void leaveComparison();
    /// Null unless one is shown.
    [[nodiscard]] const std::shared_ptr<const Comparison>& comparison() const { return m_comparison; }
    /// The open graph with its view, and the user's edits, whether or not a comparison hides them.
    [[nodiscard]] Loaded ownGraph() const;
    [[nodiscard]] const Settings& ownSettings() const;

    // Edits.

    [[nodiscard]] const Settings& settings() const { return m_settings; }
    /// One step that can be undone. `description` completes "Undo …". Edits that merge, such as a slider's,
    /// are one step while they follow one another with the same description.
    void edit(const QString& description, Settings settings, Merge merge = Merge::No);
    void addDependency(NodeId node, NodeId needed);
    /// What finds the nodes of the edits and the view again once the files have changed.
    [[nodiscard]] Identities identities() const;
    [[nodiscard]] QUndoStack& undoStack() { return m_undoStack; }

    // The view.

    [[nodiscard]] const Lens* lens() const { return m_lens; }
    void setLens(const Lens* lens);
    [[nodiscard]] LayoutEngine layoutEngine() const { return m_layoutEngine; }
    void setLayoutEngine(LayoutEngine engine);
    /// Whether each of the lens's outlines is drawn as one box.
    [[nodiscard]] bool foldsKernels() const { return m_foldsKernels; }
    void setFoldsKernels(bool folds);
    /// Without its area, which the canvas knows.
    [[nodiscard]] const PictureOptions& picture() const { return m_picture; }
    void setPicture(const PictureOptions& picture) { m_picture = picture; }
    [[nodiscard]] compute::EngineChoice computeEngine() const { return m_computeEngine; }
    void setComputeEngine(compute::EngineChoice engine) { m_computeEngine = engine; }

    [[nodiscard]] const ViewState& view() const { return m_view; }
    /// All of the view but the camera, by names.
    [[nodiscard]] SavedView savedView() const;
    void setView(ViewState view);
    void setOpen(GroupId group, bool open);
    void setFocus(const Focus& focus);

    // The selection. These are in SessionSelection.cpp.

    /// The entry that was selected last. Empty if there is none.
    [[nodiscard]] const Entry& selection() const;
    /// That entry, and then those that are selected with it.
    [[nodiscard]] const std::vector<Entry>& selected() const { return m_selected; }
    /// The nodes that those are or hold, in file order.
    [[nodiscard]] std::vector<NodeId> selectedNodes() const;
    /// Revealing opens the way to the entry, leaves a focus that hides it, and has the canvas bring it into view.
    void select(const Entry& entry, Reveal reveal = Reveal::No);
    void selectAll(std::vector<Entry> entries);
    void toggleSelected(const Entry& entry);
    /// An index into the settings' notes. A note is selected together with what it is pinned to.
    [[nodiscard]] std::optional<std::size_t> selectedNote() const { return m_selectedNote; }
    void selectNote(std::size_t index, Reveal reveal = Reveal::No);

    // Work under way.

    [[nodiscard]] bool isBusy() const;
    /// `Reading…`, `Laying out…`
    [[nodiscard]] QString activity() const;
    /// From 0 to 1, or negative if it cannot be told.
    [[nodiscard]] double progress() const { return m_loadJob.isRunning() ? m_progress->load() : -1; }
    /// Stops reading and layout. The view goes back to the one that is drawn.
    void cancel();

signals:
    /// `sameGraph` says that the model stands for the graph that was shown before, as after a reload.
    void modelChanged(bool sameGraph);
    void documentOpened();
    void aboutToCompare();
    void comparisonChanged();
    void analysisChanged();
    void sceneChanged();
    void viewChanged();
    void lensChanged();
    void selectionChanged();
    void busyChanged();
    /// The view is about to move elsewhere, and "Back" should return here.
    void aboutToJump();
    void revealRequested();
    void failed(const QString& message);

private:
    class EditCommand;
    using Reader = std::function<std::shared_ptr<const Document>(const ReadJob&)>;

    void load(const Reader& read, const StartState& start, bool flat, const std::function<void(Loaded)>& use);
    void openSources(Sources sources);
    void readAgain(bool onlyIfWhole);
    void adopt(Loaded loaded, bool sameGraph);
    void watchFiles();
    [[nodiscard]] StartState currentState() const;
    [[nodiscard]] const Lens* ownLens() const;
    /// Leaves any comparison, and returns the function that makes it anew.
    [[nodiscard]] std::function<void()> suspendComparison();

    /// The user's settings, and those of every step that can be undone or redone.
    [[nodiscard]] std::vector<Settings> history() const;
    /// Has `follow` rename the nodes in all of those.
    void followNodes(const std::function<void(Settings&)>& follow);
    /// Adds the nodes that the notes of the open comparison name to `m_known`.
    void identifyComparedNodes() const;
    /// Moves those notes to their nodes in a comparison that was made anew.
    void followComparedNodes(const Document& merged);
    void applySettings(const Settings& settings);
    void updateLayout();
    void updateScene();
    void abandonLayout();
    void openWayTo(const Entry& entry);

    std::function<bool()> m_mayDiscard;
    std::vector<std::string> m_paths;
    std::shared_ptr<const GraphModel> m_model;
    std::shared_ptr<Analyser> m_analyser;
    std::shared_ptr<const Analysis> m_analysis;
    std::shared_ptr<const ranks::RankReport> m_ranks;
    std::shared_ptr<const Layout> m_layout;
    std::shared_ptr<const Scene> m_scene;
    std::shared_ptr<const Comparison> m_comparison;

    Settings m_settings;
    mutable Identities m_known; ///< Of nodes that are gone, and as a cache of the others.
    ViewState m_view;
    std::vector<Entry> m_selected;
    std::optional<std::size_t> m_selectedNote;
    PictureOptions m_picture;
    const Lens* m_lens = nullptr;
    LayoutEngine m_layoutEngine = LayoutEngine::Layered;
    compute::EngineChoice m_computeEngine = compute::EngineChoice::Auto;
    bool m_flat = false;
    bool m_foldsKernels = false;

    QUndoStack m_undoStack;
    FileWatcher m_watcher;
    std::shared_ptr<std::atomic<double>> m_progress = std::make_shared<std::atomic<double>>(-1);
    Job m_loadJob;
    Job m_analysisJob;
    Job m_layoutJob;
};

} // namespace fxlens
