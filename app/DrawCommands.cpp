#include "app/Headless.h"
#include "app/Results.h"
#include "core/base/Error.h"
#include "core/base/Text.h"
#include "core/graph/Naming.h"
#include "core/layout/engine/Curve.h"
#include "core/lenses/step/StepPicture.h"
#include "ui/export/Export.h"
#include "ui/page/Page.h"

#include <QGuiApplication>
#include <nlohmann/json.hpp>

namespace fxlens {
namespace {

using Kind = FoldedView::Box::Kind;

/// The graph that a command draws: one of the files', or their training step.
class Drawn
{
public:
    explicit Drawn(const Input& input)
        : m_input(input)
    {
        const SavedView& view = input.workspace.view;
        const std::size_t index = input.graphToDraw();
        if (view.showsStep) {
            if (const Lens* lens = findLens(view.lens); !step::showsSteps(lens))
                throw Error(concat("the ", lens->id, " lens does not show a training step; memory and sharding do"));
            m_picture = step::pictureOf(input.forLens(index), step::resultOf(input.forLens(index)));
            m_cache.emplace(m_picture->document->graphs[0]);
        }
        model = std::make_shared<const GraphModel>(m_picture ? m_picture->document : input.document,
                                                   m_picture ? 0 : index, !view.flat);
        if (!view.flat) // which spares the lenses finding the groups again
            forLens().cache.provide(std::shared_ptr<const GroupTree>(model, &model->tree));
    }

    [[nodiscard]] LensInput forLens()
    {
        static const Settings None;
        return m_picture ? LensInput{*model->document, 0, None, *m_input.engine, *m_cache}
                         : m_input.forLens(model->index);
    }

    [[nodiscard]] Analysis analysis()
    {
        return m_picture ? step::marked(analyse(forLens()), *m_picture) : analyse(forLens());
    }

    std::shared_ptr<const GraphModel> model;

private:
    const Input& m_input;
    std::optional<step::Picture> m_picture;
    std::optional<GraphCache> m_cache;
};

LayoutRequest requestOf(const std::shared_ptr<const GraphModel>& model, const Input& input, std::vector<Edge> backEdges,
                        const Report& shown, const Options& options)
{
    const SavedView& view = input.workspace.view;
    LayoutRequest request{.view = requestedView(*model, view, options),
                          .addedDependencies =
                              view.showsStep ? std::vector<Edge>()
                                             : addedDependencies(input.workspace.settings, model->graph, model->index),
                          .backEdges = std::move(backEdges),
                          .engine = view.layout,
                          .stubs = !view.flat,
                          .bundles = view.foldsKernels ? bundlesOf(shown.marks) : std::vector<Bundle>()};
    if (!view.open && !options.depth) {
        for (const NodeId node : shown.toShow)
            openPathTo(*model, model->tree.groupOf[node], request.view.open);
    }
    return request;
}

/// Nodes go by their names. Groups go by their paths, with a slash added if a node has that name.
std::string boxName(const Layout& layout, BoxId box)
{
    const GraphModel& model = *layout.model;
    const Entry& entry = layout.view.boxes[box].entry;
    if (entry.node.valid())
        return model.nameOf(entry);
    std::string name = model.tree.groups[entry.first].path;
    if (const std::string& parent = model.tree.groups[model.parentOf(entry)].path; entry.isStack())
        name = concat(parent, parent.empty() ? "" : ".", model.nameOf(entry));
    while (model.graph.find(name).valid())
        name += '/';
    return name;
}

double rounded(double length)
{
    return std::round(length * 100) / 100;
}

Json boxJson(const Layout& layout, BoxId box)
{
    const Rect& rect = layout.drawing.boxes[box];
    const Entry& entry = layout.view.boxes[box].entry;
    Json object = {{"name", boxName(layout, box)},
                   {"x", rounded(rect.centre().x)},
                   {"y", rounded(rect.centre().y)},
                   {"width", rounded(rect.width())},
                   {"height", rounded(rect.height())}};
    if (!entry.node.valid())
        object["node_count"] = layout.model->nodeCountOf(entry);
    if (entry.isStack())
        object["repeat"] = layout.model->groupsOf(entry).size();
    return object;
}

Json endsJson(const Layout& layout, const FoldedView::Link& link)
{
    return {{"from", boxName(layout, link.from)}, {"to", boxName(layout, link.to)}};
}

/// Prints `results` with the edges as the last field of its one graph. They go one at a time, since as a tree their
/// points would take ten times the memory of the layout.
void printWithEdges(const Json& results, const Layout& layout)
{
    constexpr std::string_view Closing = "}]}";
    const std::string head = jsonText(results);
    std::fwrite(head.data(), 1, head.size() - Closing.size(), stdout);
    std::fputs(R"(,"edges":[)", stdout);
    const FoldedView& view = layout.view;
    const char* separator = "";
    for (const LinkId link : view.links.ids()) {
        if (view.boxes[view.links[link].from].isStub() || view.boxes[view.links[link].to].isStub())
            continue;
        Json edge = endsJson(layout, view.links[link]);
        Json& points = edge["points"];
        for (const Point point : flatten(layout.drawing.routes[link]))
            points.push_back({rounded(point.x), rounded(point.y)});
        std::fputs((std::exchange(separator, ",") + jsonText(edge)).c_str(), stdout);
    }
    std::puts(concat("]", Closing).c_str());
}

/// All but the edges.
void addLayout(const Layout& layout, Json& object)
{
    const FoldedView& view = layout.view;
    Json nodes = Json::array();
    Json frames = Json::array();
    for (const BoxId box : view.boxes.ids()) {
        if (!view.boxes[box].isStub())
            (view.boxes[box].kind == Kind::Frame ? frames : nodes).push_back(boxJson(layout, box));
    }
    Json stubs = Json::array();
    for (const FoldedView::LongLink& stubbed : view.longLinks)
        stubs.push_back(endsJson(layout, stubbed.link));

    object["width"] = rounded(layout.drawing.size.width);
    object["height"] = rounded(layout.drawing.size.height);
    object["nodes"] = std::move(nodes);
    object["frames"] = std::move(frames);
    object["stubs"] = std::move(stubs);
}

std::string sizeOf(const Layout& layout)
{
    const auto boxes =
        std::count_if(layout.view.boxes.begin(), layout.view.boxes.end(),
                      [](const FoldedView::Box& box) { return box.kind == Kind::Node || box.kind == Kind::Folded; });
    return concat(counted(layout.model->graph.nodeCount(), "node"), " in ", withCommas(boxes),
                  boxes == 1 ? " box" : " boxes");
}

int exportPage(const Options& options)
{
    if (options.picture.scale ||
        options.picture.scope.value_or(PictureOptions::Scope::Graph) != PictureOptions::Scope::Graph)
        throw Error("--scale and --scope are for pictures; --graph and --focus limit a page");
    const Input input(options);
    const SavedView& view = input.workspace.view;
    PageRequest request{.document = input.document,
                        .paths = input.workspace.sources.paths,
                        .settings = input.workspace.settings,
                        .view = view,
                        .runsAgo = input.runsAgo,
                        .onlyGraph = input.chosenGraph,
                        .startsWithDiagram =
                            options.graph || options.lens || options.depth || options.focus || view.showsStep};
    if (const bool dark = view.picture.background == PictureOptions::Background::Dark;
        dark || options.dark || options.picture.background)
        request.dark = dark;
    std::optional<Drawn> drawn;
    if (!input.document->graphs.empty()) {
        request.model = drawn.emplace(input).model;
        request.analysis = std::make_shared<const Analysis>(drawn->analysis());
        request.layout = requestOf(request.model, input, request.analysis->overview->backEdges,
                                   *request.analysis->reportOf(findLens(view.lens)), options);
    }

    const auto application = headlessApplication();
    const Page page = makePage(request, *input.engine);
    options.outputs->add(destinationOf(options.output, FileKind::Html, options, input.workspace.sources), page.html);
    if (options.json) {
        Json results = resultsJson(input);
        results["page"] = {{"bytes", page.html.size()}, {"graph_count", page.graphCount}, {"left_out", page.leftOut}};
        printJson(std::move(results), input);
        return 0;
    }
    printLine(concat("Wrote ", options.output, ": a page of ", formatBytes(static_cast<double>(page.html.size())),
                     " with ", counted(page.graphCount, "graph")));
    for (const std::string& sentence : page.leftOut)
        printLine("  Left out: " + sentence);
    return 0;
}

} // namespace

int runLayout(const Options& options)
{
    const Input input(options);
    Drawn drawn(input);
    const auto& model = drawn.model;
    const LensInput lensInput = drawn.forLens();
    const Lens* lens = findLens(input.workspace.view.lens);
    Report shown = lens && lens->shapesLayout ? lens->run(lensInput) : Report();
    shown.marks = input.workspace.view.foldsKernels ? lensThat(&Lens::foldsOutlines)->run(lensInput).marks : Marks();
    const auto layout =
        std::make_shared<const Layout>(model, requestOf(model, input, backEdgesOf(lensInput), shown, options));
    if (options.json) {
        Json results = resultsJson(input);
        addLayout(*layout, addGraphJson(results, input, input.graphToDraw()));
        printWithEdges(results, *layout);
        return 0;
    }
    const Size size = layout->drawing.size;
    printLine(concat(graphLabel(layout->model->graph.info), ": ", sizeOf(*layout), ", ",
                     withCommas(std::lround(size.width)), " × ", withCommas(std::lround(size.height)),
                     " pixels; --json gives the positions"));
    return 0;
}

int runExport(const Options& options)
{
    if (isPageName(options.output))
        return exportPage(options);
    const FileKind kind = pictureKindOf(options.output); // so that a wrong name fails before the work
    const Input input(options);
    const SavedView& view = input.workspace.view;
    Drawn drawn(input);
    const auto& model = drawn.model;
    const Analysis analysis = drawn.analysis();
    const auto& report = analysis.reportOf(findLens(view.lens));
    const auto layout =
        std::make_shared<const Layout>(model, requestOf(model, input, analysis.overview->backEdges, *report, options));

    const auto application = headlessApplication();
    const Sheet sheet({layout, report, input.workspace.settings.annotations}, view.picture,
                      restoreSelection(view, *model));
    options.outputs->add(destinationOf(options.output, kind, options, input.workspace.sources),
                         pictureBytes(sheet, kind));

    if (options.json) {
        Json results = resultsJson(input);
        addGraphJson(results, input, input.graphToDraw(), report->findings);
        printJson(std::move(results), input);
    } else {
        printLine(concat("Wrote ", options.output, ": ", graphLabel(model->graph.info), ", ",
                         sizeOf(sheet.scene().layout())));
    }
    return 0;
}

} // namespace fxlens
