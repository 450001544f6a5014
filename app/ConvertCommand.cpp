#include "app/Results.h"
#include "core/base/Error.h"
#include "core/io/dot/GraphAsDot.h"
#include "core/io/json/JsonWriter.h"
#include "ui/scene/QtText.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace fxlens {
namespace {

/// Keeps the graphs that the command is about, and those nested in them. They become the only run.
void keepOnlyChosen(Input& input)
{
    std::vector<Graph>& graphs = input.document->graphs;
    const std::vector<std::size_t> chosen = input.graphs();
    std::vector<std::optional<std::size_t>> newIndices(graphs.size());
    std::vector<Graph> kept;
    for (std::size_t index = 0; index < graphs.size(); ++index) {
        GraphInfo& info = graphs[index].info;
        info.parent = info.parent ? newIndices[*info.parent] : std::nullopt;
        info.abandoned = false;
        info.runsAgo = 0;
        if (info.parent || std::binary_search(chosen.begin(), chosen.end(), index)) {
            newIndices[index] = kept.size();
            kept.push_back(std::move(graphs[index]));
        }
    }
    graphs = std::move(kept);
    input.chosenGraph.reset();
    std::erase_if(input.document->notices, [](const Notice& notice) { return notice.code == "several-runs"; });
    for (Notice& notice : input.document->notices)
        notice.runsAgo = 0;
}

} // namespace

int runConvert(const Options& options)
{
    const QString path = toQt(options.output);
    const bool json = path.endsWith(".json", Qt::CaseInsensitive);
    if (!json && !path.endsWith(".dot", Qt::CaseInsensitive))
        throw Error("convert writes .json or .dot; for a picture, use export", 0, options.output);

    Input input(options);
    if (!input.coversEveryGraph)
        keepOnlyChosen(input);
    const FileKind kind = json ? FileKind::GraphFile : FileKind::Dot;
    options.outputs->add(destinationOf(options.output, kind, options, input.workspace.sources),
                         [&](const OutputFile::Sink& write) {
                             if (json)
                                 return writeGraphFile(*input.document, write);
                             for (const Graph& graph : input.document->graphs)
                                 write(writeDot(graph));
                         });

    if (!options.json) {
        printLine(concat("Wrote ", counted(input.document->graphs.size(), "graph"), " to ", options.output));
        return 0;
    }
    Json results = resultsJson(input);
    for (const std::size_t index : input.graphs())
        addGraphJson(results, input, index);
    printJson(std::move(results), input);
    return 0;
}

} // namespace fxlens
