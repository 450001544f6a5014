#include "app/Results.h"
#include "core/base/Error.h"
#include "core/lenses/sharding/Holdings.h"
#include "core/lenses/sharding/PlanFile.h"
#include "core/lenses/sharding/ShardingLens.h"

#include <nlohmann/json.hpp>

namespace fxlens {
namespace {

constexpr std::int64_t MostRanksListed = 1 << 20;

/// By its name, or else as the one input that it matches as a pattern. Invalid if there is none.
NodeId findTensor(const LensInput& input, const std::string& name)
{
    if (const NodeId node = input.graph().find(name); node.valid())
        return node;
    const auto found = sharding::Matcher::of(input.cache).findInputs(name);
    if (found.size() > 1)
        throw Error(concat("--ranks ", name, ": it matches ", counted(found.size(), "input"), ", and must name one"));
    return found.empty() ? NodeId() : sharding::inputsOf(input.cache)[found.front()].node;
}

void printFigures(const PlanFigures& figures, std::string_view indent)
{
    for (const TrafficTotal& total : figures.totals) {
        printLine(concat(indent, total.title(), total.bytes ? ": " + formatBytes(*total.bytes) + " of input" : "",
                         total.sentBytes ? ", " + formatBytes(*total.sentBytes) + " sent" : ""));
    }
    if (!figures.mesh.empty())
        printLine(concat(indent, "Sent per rank: ", figures.sentText(), ". Peak per rank: ", figures.peakText(),
                         figures.fitText(), "."));
}

void printRanks(const ShardingResult& result, const Graph& graph, NodeId node)
{
    const std::optional<Holdings> holdings = result.holdingsOf(node);
    printLine(concat("  ", graph.name(node), ": ",
                     holdings ? concat(result.placementText(node), ", ", holdings->summary())
                              : "its shards are not known, which takes its shape, its placements and the mesh."));
    for (std::int64_t rank = 0; holdings && rank < holdings->rankCount(); ++rank)
        printLine("    " + holdings->rankText(rank));
}

} // namespace

int runSharding(const Options& options)
{
    const Input input(options);
    const std::optional<std::string>& tensor = options.sharding.ranks;
    const std::vector<std::size_t> graphs = input.graphs();
    const auto tensorIn = [&](std::size_t index) {
        return tensor ? findTensor(input.forLens(index), *tensor) : NodeId();
    };
    if (tensor && std::ranges::none_of(graphs, &NodeId::valid, tensorIn))
        throw Error(concat("--ranks ", *tensor, ": no node or parameter has this name"));
    if (const ShardingPlan& plan = input.workspace.settings.sharding.plan; !options.sharding.savePlan.empty()) {
        if (plan.mesh.empty())
            throw Error("--save-plan: there is no plan; give --mesh or --plan");
        options.outputs->add(destinationOf(options.sharding.savePlan, FileKind::Plan, options, input.workspace.sources),
                             planText(plan));
    }

    Json results = resultsJson(input);
    for (const std::size_t index : graphs) {
        const Graph& graph = input.document->graphs[index];
        const Report report = runShardingLens(input.forLens(index));
        const auto& result = static_cast<const ShardingResult&>(*report.result);
        const NodeId node = tensorIn(index);
        if (const auto holdings = result.holdingsOf(node); holdings && holdings->rankCount() > MostRanksListed)
            throw Error(concat("--ranks lists at most ", withCommas(MostRanksListed), " ranks"));
        if (options.json) {
            Json& object = addGraphJson(results, input, index, report.findings);
            result.writeJson(graph, object);
            if (tensor)
                result.writeRanksJson(node, object);
            continue;
        }
        printReport(input, index, report);
        printFigures(result.figures, "  ");
        if (result.pinned) {
            printLine(concat("  The pinned plan, on mesh ", sharding::meshText(result.pinned->mesh),
                             result.pinned->fails ? ", which cannot run:" : ":"));
            printFigures(*result.pinned, "    ");
        }
        if (node.valid())
            printRanks(result, graph, node);
    }
    if (options.json)
        printJson(std::move(results), input);
    return 0;
}

} // namespace fxlens
