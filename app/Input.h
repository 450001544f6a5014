#pragma once

#include "app/Commands.h"
#include "core/lenses/LensInputs.h"
#include "core/workspace/Workspace.h"

namespace fxlens {

/// The workspace that the command line names, or an empty one, with the files and the view that its flags give.
/// The flags that edit settings need the document, and are left to `withFlags`.
[[nodiscard]] Workspace requestedWorkspace(const Options& options);
/// The workspace that is given as FILE or by `--workspace`. Empty if there is none.
[[nodiscard]] std::string workspacePathOf(const Options& options);

/// A file that a command writes, with all that the command reads as its inputs. The exception is a workspace or a plan
/// that it has started from, and writes back with the flags applied.
[[nodiscard]] Destination destinationOf(const std::string& path, FileKind kind, const Options& options,
                                        const Sources& sources);

/// The graph that `--graph` names, or the main one of the earlier run that `--runs-ago` names. Throws Error.
[[nodiscard]] std::optional<std::size_t> requestedGraph(const Options& options, const Document& document);

/// What a command works on.
struct Input {
    /// Starts the engine, reads the files, applies the flags, prints warnings on standard error, and obeys `--save`.
    explicit Input(const Options& options);

    std::unique_ptr<compute::Engine> engine;
    Workspace workspace;
    std::shared_ptr<Document> document; ///< It may have no graphs if the command needs none.
    std::optional<std::size_t> chosenGraph;
    std::size_t runsAgo = 0; ///< The run of that graph, or else the one that `--runs-ago` names.
    bool coversEveryGraph = false;

    /// The graph that `--graph` names, or else every graph, or all that stand in the run.
    [[nodiscard]] std::vector<std::size_t> graphs() const;
    /// The graph that `--graph` names, or else the workspace's, or else the main one.
    [[nodiscard]] std::size_t graphToDraw() const;
    /// That graph's facts, which are empty without a graph.
    [[nodiscard]] GraphInfo mainInfo() const;
    /// Valid until it is called for another graph.
    [[nodiscard]] LensInput forLens(std::size_t graph) const;

private:
    void save(const Options& options);

    mutable std::optional<LensInputs> m_inputs;
};

/// Whether a notice is about the reading itself, as opposed to something that a log records or a lens found.
[[nodiscard]] bool isAboutReading(const Notice& notice);

/// The saved view, or the one that `--depth` and `--focus` ask for.
[[nodiscard]] ViewState requestedView(const GraphModel& model, const SavedView& saved, const Options& options);

} // namespace fxlens
