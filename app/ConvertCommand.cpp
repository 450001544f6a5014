#include "app/Results.h"
#include "core/base/Error.h"
#include "core/io/dot/DotWriter.h"
#include "core/io/json/JsonWriter.h"
#include "ui/scene/QtText.h"

#include <nlohmann/json.hpp>

namespace fxlens {
namespace {

/// Keeps one graph and those nested in it.
void keepOnly(Document& document, std::size_t first)
{
    auto& graphs = document.graphs;
    std::size_t end = first + 1;
    for (; end < graphs.size() && graphs[end].info.parent >= first; ++end)
        *graphs[end].info.parent -= first;
    graphs[first].info.parent.reset();
    graphs.erase(graphs.begin() + static_cast<std::ptrdiff_t>(end), graphs.end());
    graphs.erase(graphs.begin(), graphs.begin() + static_cast<std::ptrdiff_t>(first));
}

} // namespace

int runConvert(const Options& options)
{
    const QString path = toQt(options.output);
    const bool json = path.endsWith(".json", Qt::CaseInsensitive);
    if (!json && !path.endsWith(".dot", Qt::CaseInsensitive))
        throw Error("convert writes .json or .dot; for a picture, use export", 0, options.output);

    Input input(options);
    if (input.chosenGraph)
        keepOnly(*input.document, *std::exchange(input.chosenGraph, std::nullopt));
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
