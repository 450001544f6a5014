#include "app/Results.h"
#include "core/base/Text.h"
#include "core/lenses/fusion/FusionLens.h"

#include <nlohmann/json.hpp>

namespace fxlens {
namespace {

constexpr std::size_t MostKernels = 12;
constexpr std::size_t MostNames = 12;

std::string namesText(const Graph& graph, std::span<const NodeId> nodes)
{
    std::vector<std::string> names;
    for (const NodeId node : nodes.first(std::min(nodes.size(), MostNames)))
        names.push_back(elided(graph.name(node), 40));
    return concat(join(names, ", "),
                  nodes.size() > MostNames ? " and " + withCommas(nodes.size() - MostNames) + " more" : "");
}

void printKernels(const Graph& graph, const fusion::Plan& plan)
{
    std::size_t number = 0;
    for (const fusion::Kernel& kernel : plan.kernels) {
        if (kernel.isFused && ++number <= MostKernels)
            printLine(concat("  kernel ", std::to_string(number), ": ", namesText(graph, kernel.nodes)));
    }
    if (number > MostKernels)
        printLine(concat("  and ", counted(number - MostKernels, "more fused kernel"), "; --json lists them all"));
    for (const fusion::Refusal& refusal : plan.refusals())
        printLine(concat("  not fused, as ", refusal.reason, ": ", namesText(graph, refusal.nodes)));
}

void printDetails(const Graph& graph, const Report& report, const FusionSettings& settings)
{
    const auto& result = dynamic_cast<const FusionResult&>(*report.result);
    if (!result.plan && result.isDefault)
        printLine("  For a graph this large, choose a preset with --fuser.");
    if (!result.plan)
        return;
    if (result.isDefault)
        printLine(concat("  No preset is chosen, and ", result.preset, " is the default here; see --fuser."));
    for (const fusion::Remark& remark : report.findings.empty() ? result.plan->remarks : std::vector<fusion::Remark>())
        printLine("  " + remark.message);
    if (result.unfused) {
        printLine(concat("  Memory traffic is ", result.totals.trafficText(), ". Without fusion it is ",
                         result.unfused->trafficText(), ", in ", counted(result.unfused->launches, "kernel"), "."));
    }
    printKernels(graph, *result.plan);
    if (result.unfused && !settings.comparedPreset.empty()) {
        printLine(concat("  ", settings.comparedPreset, " groups ", counted(result.differing.size(), "node"),
                         " otherwise", result.differing.empty() ? "" : ": ", namesText(graph, result.differing)));
    }
}

void printComparison(std::span<const FuserRow> rows)
{
    const auto printRow = [](std::string preset, const std::string& kernels, const std::string& traffic) {
        const auto right = [](const std::string& text) {
            return std::string(14 - std::min<std::size_t>(characterCount(text), 13), ' ') + text;
        };
        preset.resize(14, ' ');
        printLine(concat("  ", preset, right(kernels), right(traffic)));
    };
    if (!rows.empty())
        printRow("Preset", "Kernels", "Traffic");
    for (const FuserRow& row : rows) {
        printRow(std::string(row.preset.empty() ? "no fusion" : row.preset), withCommas(row.totals.launches),
                 row.totals.trafficText());
    }
    if (const std::string assumption = assumptionOf(rows); !assumption.empty())
        printLine("  " + assumption);
    for (const FuserRow& row : rows) {
        if (!row.problem.empty())
            printLine(concat("  ", row.preset, ": ", row.problem));
        if (row.preset == "nvfuser")
            printLine("  nvfuser: this prediction is unmeasured, and optimistic.");
    }
}

} // namespace

int runFusion(const Options& options)
{
    const Input input(options);
    Json results = resultsJson(input);
    for (const std::size_t index : input.graphs()) {
        const LensInput lensInput = input.forLens(index);
        const Report report = runFusionLens(lensInput);
        const auto rows = options.comparesFusers ? compareFusers(lensInput) : std::vector<FuserRow>();
        if (options.json) {
            Json& object = addGraphJson(results, input, index, report.findings);
            report.result->writeJson(lensInput.graph(), object);
            if (options.comparesFusers)
                object["comparison"] = comparisonJson(rows);
        } else {
            printReport(input, index, report);
            printDetails(lensInput.graph(), report, lensInput.settings.fusion);
            printComparison(rows);
        }
    }
    if (options.json)
        printJson(std::move(results), input);
    return 0;
}

} // namespace fxlens
