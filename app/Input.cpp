#include "app/Input.h"

#include "app/SettingsFlags.h"
#include "core/base/Error.h"
#include "core/graph/MadeGraph.h"
#include "core/io/Open.h"
#include "core/io/trace/Superseded.h"
#include "core/lenses/compiles/CompilesCommand.h"
#include "core/lenses/cycles/ranks/Ranks.h"
#include "core/run/Inline.h"
#include "core/settings/StaleEdits.h"
#include "core/workspace/Renaming.h"
#include "ui/page/Page.h"

#include <cstdio>
#include <filesystem>
#include <utility>

namespace fxlens {

namespace {

ReadJob readJobOf(const Options& options)
{
    const bool asksForCompiles = options.program && options.program->id == compiles::compilesCommand().id;
    const bool savesText = !options.save.empty() && std::ranges::count(options.files, "-") > 0;
    return {.needsGraph = false,
            .readsGraphs =
                !asksForCompiles || !options.save.empty() || options.graph || !workspacePathOf(options).empty(),
            .keepsRecords = savesText || (options.isAboutFiles && options.output.ends_with(".json"))};
}

} // namespace

std::string workspacePathOf(const Options& options)
{
    return options.workspace.empty() && options.files.size() == 1 && isWorkspaceFile(options.files[0])
               ? options.files[0]
               : options.workspace;
}

Workspace requestedWorkspace(const Options& options)
{
    const std::string path = workspacePathOf(options);
    Workspace workspace = path.empty() ? Workspace() : readWorkspace(path);
    const bool fileIsTheWorkspace = options.workspace.empty() && !path.empty();
    if (!options.files.empty() && !fileIsTheWorkspace) {
        const bool another = !path.empty() && options.files.size() == 1 && isWorkspaceFile(options.files[0]);
        workspace.sources = another ? readWorkspace(options.files[0]).sources : Sources{options.files};
    }

    SavedView& view = workspace.view;
    if (options.foldsKernels && view.lens.empty())
        view.lens = lensThat(&Lens::foldsOutlines)->id;
    if (options.lens)
        view.lens = *options.lens ? (*options.lens)->id : "";
    view.layout = options.layout.value_or(view.layout);
    view.flat = options.flat || (view.flat && !options.depth);
    view.foldsKernels = view.foldsKernels || options.foldsKernels;
    const bool showsStep = options.showsStep || (view.showsStep && !options.graph);
    if (options.graph || options.depth || options.focus || options.flat ||
        showsStep != view.showsStep) { // they ask for another picture
        view.picture.scope = PictureOptions::Scope::Graph;
        view.picture.area.reset();
        view = {.graphIndex = view.graphIndex,
                .graphTitle = view.graphTitle,
                .showsStep = showsStep,
                .lens = view.lens,
                .flat = view.flat,
                .layout = view.layout,
                .foldsKernels = view.foldsKernels,
                .picture = view.picture};
    }
    if (options.dark)
        view.picture.background = *options.dark ? PictureOptions::Background::Dark : PictureOptions::Background::Light;
    options.picture.applyTo(view.picture);
    return workspace;
}

Destination destinationOf(const std::string& path, FileKind kind, const Options& options, const Sources& sources)
{
    std::vector<std::string> inputs = sources.paths;
    if (kind != FileKind::Workspace || !options.workspace.empty())
        inputs.insert(inputs.end(), options.files.begin(), options.files.end());
    for (const GivenFlags::Value& value : options.flags.values) {
        if (value.takes == Flag::Takes::File || (value.takes == Flag::Takes::OwnFile && kind != FileKind::Plan))
            inputs.push_back(value.text);
    }
    if (kind != FileKind::Workspace)
        inputs.push_back(options.workspace);
    inputs.push_back(options.diffFrom);
    inputs.push_back(options.baseline);
    return {path, kind, std::move(inputs)};
}

std::optional<std::size_t> requestedGraph(const Options& options, const Document& document)
{
    if (options.runsAgo >= document.runCount())
        throw Error(concat("--runs-ago must be below the number of runs in the files, which is ",
                           std::to_string(document.runCount())));
    if (options.graph)
        return document.findGraph(*options.graph, options.runsAgo);
    return options.runsAgo > 0 ? std::optional(document.mainGraph(options.runsAgo)) : std::nullopt;
}

Input::Input(const Options& options)
    : engine(compute::makeEngine(options.engine))
    , workspace(requestedWorkspace(options))
    , document(std::make_shared<Document>())
    , coversEveryGraph(options.coversEveryGraph)
{
    for (const std::string& source : workspace.sources.paths) {
        const bool named = std::find(options.files.begin(), options.files.end(), source) != options.files.end();
        if (options.readsSources && !named && !std::filesystem::exists(source))
            throw Error(
                concat("its source ", source, " is missing; give the new place as FILE, and this as --workspace"), 0,
                workspacePathOf(options));
    }
    if (options.readsSources && !workspace.sources.empty())
        *document = openSources(workspace.sources, readJobOf(options));
    else if (options.needsGraph)
        throw Error(workspacePathOf(options).empty() ? "FILE is required; see fxlens --help"
                                                     : "the workspace names no graph; give a FILE and --workspace");
    // The edits of a workspace may name inlined nodes, whatever the command.
    if (!options.isAboutFiles || !workspacePathOf(options).empty() || !options.save.empty())
        *document = inlineGraphs(std::move(*document));
    const Lens* lens = options.lens.value_or(nullptr);
    if (!options.takesNoticesAlone) {
        if (!options.isAboutFiles && !options.program && (!lens || lens->spansGraphs || isPageName(options.output)))
            *document = ranks::withWaitForGraph(std::move(*document), *engine);
        if (!isPageName(options.output))
            requireGraph(*document);
    }
    if (!document->graphs.empty())
        workspace = followedInto(*document, std::move(workspace));
    if (const std::optional<std::size_t> graph = requestedGraph(options, *document)) {
        chosenGraph = options.graph ? graph : std::nullopt;
        runsAgo = document->graphs[*graph].info.runsAgo;
    }
    std::erase_if(document->notices, [&, severalRuns = document->runCount() > 1](const Notice& notice) {
        return coversEveryGraph ? severalRuns && isAboutRuns(notice) : notice.runsAgo != runsAgo;
    });
    workspace.settings = withFlags(workspace.settings, options, *document, chosenGraph);
    if (!document->graphs.empty())
        options.picture.applyTo(workspace.settings.annotations, *document, graphToDraw());

    std::vector<Notice> stale =
        document->graphs.empty() ? std::vector<Notice>() : staleEdits(workspace.settings, *document);
    if (!options.save.empty())
        save(options);
    if (const auto written = options.isAboutFiles ? std::exchange(document->written, {}) : nullptr)
        std::ranges::transform(written->graphs, document->graphs.begin(),
                               [](const Graph& each) { return each.twin(); });
    for (Notice& notice : stale) {
        notice.file = workspacePathOf(options);
        document->notices.push_back(std::move(notice));
    }
    for (const Notice& notice : document->notices) {
        if (!isAboutReading(notice))
            continue;
        const std::string message =
            located(notice.file, notice.line, concat(severityName(notice.severity), ": ", notice.message));
        std::fprintf(stderr, "fxlens: %s\n", printable(message).c_str());
    }
}

void Input::save(const Options& options)
{
    Workspace saved = workspace;
    if (!document->graphs.empty() && !saved.sources.paths.empty())
        saved.sources = sourcesOf(*document, saved.sources.paths);
    if (!saved.view.showsStep && (options.graph || options.depth || options.focus)) {
        const GraphModel model(document, graphToDraw(), !saved.view.flat);
        saveView(model, requestedView(model, workspace.view, options), {}, saved.view);
    }
    if (!document->graphs.empty())
        saved.identities = identify({&saved.settings, 1}, saved.view, *document, workspace.identities);
    options.outputs->add(destinationOf(options.save, FileKind::Workspace, options, workspace.sources),
                         workspaceText(saved, options.save));
}

std::vector<std::size_t> Input::graphs() const
{
    if (chosenGraph)
        return {*chosenGraph};
    std::vector<std::size_t> indices;
    for (std::size_t index = 0; index < document->graphs.size(); ++index) {
        if (!isDerived(document->graphs[index]) && (coversEveryGraph || document->graphs[index].info.standsIn(runsAgo)))
            indices.push_back(index);
    }
    return indices;
}

std::size_t Input::graphToDraw() const
{
    return chosenGraph   ? *chosenGraph
           : runsAgo > 0 ? document->mainGraph(runsAgo)
                         : restoreGraph(workspace.view, *document);
}

GraphInfo Input::mainInfo() const
{
    return document->graphs.empty() ? GraphInfo() : document->graphs[graphToDraw()].info;
}

LensInput Input::forLens(std::size_t graph) const
{
    if (!m_inputs)
        m_inputs.emplace(*document, workspace.settings, *engine);
    return m_inputs->of(graph);
}

bool isAboutReading(const Notice& notice)
{
    return !notice.file.empty() && !compiles::isAboutCompiling(notice);
}

ViewState requestedView(const GraphModel& model, const SavedView& saved, const Options& options)
{
    if (!options.focus && !options.depth)
        return restoreView(saved, model);
    ViewState view;
    if (options.focus)
        view.focus = parseFocus(model, *options.focus);
    const Entry& subject = view.focus.subject;
    const GroupId top = subject.first.valid() ? subject.first : GroupTree::Root;
    view.open = options.depth ? openToDepth(model, *options.depth, top) : initialOpenGroups(model, top);
    if (subject.node.valid())
        openPathTo(model, model.parentOf(subject), view.open);
    return view;
}

} // namespace fxlens
