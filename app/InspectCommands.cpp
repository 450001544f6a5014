#include "app/AcrossRanks.h"
#include "app/MemoryText.h"
#include "app/Results.h"
#include "core/base/Text.h"
#include "core/lenses/TwinAnalyser.h"

#include <nlohmann/json.hpp>

namespace fxlens {
namespace {

using Wanted = ranks::TwinAnalyser::Wanted;

void addInfo(const Document& document, const Graph& graph, Json& object)
{
    const GraphInfo& info = graph.info;
    object["format"] = info.format;
    object["node_count"] = graph.nodeCount();
    object["edge_count"] = graph.edgeCount();
    object["file"] = info.file;
    object["parent"] = info.parent ? Json(document.graphs[*info.parent].info.name) : Json();
    object["rank"] = info.rank ? Json(*info.rank) : Json();
    object["compile_id"] = info.compileId.empty() ? Json() : Json(info.compileId);
    object["stage"] = info.stage.empty() ? Json() : Json(info.stage);
}

void printInfoTable(const Input& input)
{
    constexpr std::size_t Columns = 5;
    constexpr std::array<bool, Columns> AlignRight{true, false, false, true, true};
    std::vector<std::array<std::string, Columns>> rows{{"#", "Graph", "Format", "Nodes", "Edges"}};
    const auto& graphs = input.document->graphs;
    for (const std::size_t index : input.graphs()) {
        const Graph& graph = graphs[index];
        rows.push_back({std::to_string(index),
                        (graph.info.parent ? "  " : "") + printable(elided(graphTitle(graph.info), 60)),
                        graph.info.format, withCommas(graph.nodeCount()), withCommas(graph.edgeCount())});
    }
    std::array<std::size_t, Columns> widths{};
    for (const auto& row : rows) {
        for (std::size_t column = 0; column < Columns; ++column)
            widths[column] = std::max(widths[column], characterCount(row[column]));
    }

    const bool severalFiles = graphs.front().info.file != graphs.back().info.file;
    for (const auto& row : rows) {
        std::string line;
        for (std::size_t column = 0; column < Columns; ++column) {
            const std::string padding(widths[column] - characterCount(row[column]), ' ');
            line += concat(column == 0 ? "" : "  ", AlignRight[column] ? padding + row[column] : row[column] + padding);
        }
        if (const auto index = toInteger(row[0]); severalFiles)
            line += "  " + (index ? graphs[static_cast<std::size_t>(*index)].info.file : "File");
        printLine(line);
    }
}

} // namespace

int runInfo(const Options& options)
{
    const Input input(options);
    if (!options.json) {
        printInfoTable(input);
        return 0;
    }
    Json results = resultsJson(input);
    for (const std::size_t index : input.graphs())
        addInfo(*input.document, input.document->graphs[index], addGraphJson(results, input, index));
    printJson(std::move(results), input);
    return 0;
}

void reportLens(const Options& options, const Input& input, Json results)
{
    const AcrossRanks across(input, (*options.lens)->id == "cycles", results);
    ranks::TwinAnalyser analyser(*input.document, input.workspace.settings, Wanted::Everything);
    for (const std::size_t index : input.graphs()) {
        const std::shared_ptr<const Report> shared = analyser.run(**options.lens, input.forLens(index));
        const Report& report = *shared;
        if (options.json)
            report.result->writeJson(input.document->graphs[index],
                                     addGraphJson(results, input, index, listedFindings(input, report)));
        else
            printReport(input, index, report);
        if (const auto* memory = dynamic_cast<const MemoryResult*>(report.result.get()); memory && !options.json)
            printMemoryDetails(*memory, *input.engine);
    }
    if (options.json)
        printJson(std::move(results), input);
    else
        across.print();
}

int runLens(const Options& options)
{
    const Input input(options);
    reportLens(options, input, resultsJson(input));
    return 0;
}

int runCheck(const Options& options)
{
    const Input input(options);
    for (Notice& notice : targetNotices(input.workspace.settings.target, input.mainInfo()))
        input.document->notices.push_back(std::move(notice));
    Json results = resultsJson(input);
    std::map<Severity, std::size_t> counts;
    for (const Notice& notice : input.document->notices)
        ++counts[notice.severity];
    AcrossRanks across(input, true, results);
    across.count(counts);
    ranks::TwinAnalyser analyser(*input.document, input.workspace.settings,
                                 options.json ? Wanted::Everything : Wanted::Findings);
    for (const std::size_t index : input.graphs()) {
        const Analysis analysis = analyser.analyse(input.forLens(index));
        const std::vector<Finding> findings = listedFindings(input, *analysis.overview);
        for (const Finding& finding : findings)
            ++counts[finding.severity];
        if (!options.json) {
            printReport(input, index, *analysis.overview);
            continue;
        }
        Json& object = addGraphJson(results, input, index, findings);
        for (const auto& report : analysis.reports)
            report->result->writeJson(input.document->graphs[index], object);
        across.printGraphsEarly(results);
    }

    const bool failed = counts.lower_bound(options.failOn) != counts.end();
    if (options.json) {
        across.printRest(std::move(results));
    } else {
        printRecordedNotices(*input.document);
        across.print();
        printLine(
            concat(counted(counts[Severity::Error], "error"), ", ", counted(counts[Severity::Warning], "warning")));
    }
    return failed ? 1 : 0;
}

} // namespace fxlens
