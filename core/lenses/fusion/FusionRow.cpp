#include "core/base/Error.h"
#include "core/lenses/LensRow.h"
#include "core/lenses/fusion/FusionLens.h"
#include "core/lenses/fusion/Switches.h"
#include "core/settings/FieldTable.h"

#include <nlohmann/json.hpp>
#include <utility>

namespace fxlens {
namespace {

void admitFuser(Settings& settings)
{
    for (const auto& [name, value] : std::exchange(settings.fusion.switches, {}))
        settings.fusion = fusion::withSwitch(settings.fusion, name, value);
    static_cast<void>(fusion::Switches(settings.fusion));
}

void applyFuserFlags(Settings& settings, const FlagInput& input)
{
    if (const auto preset = input.flags.find("--fuser"))
        settings.fusion = fusion::withPreset(settings.fusion, fusion::presetNamed(*preset).name);
    for (const std::string_view text : input.flags.all("--set")) {
        const std::size_t equals = text.find('=');
        if (equals == text.npos)
            throw Error(concat("--set ", text, ": it must be KEY=VALUE, such as fuse_on_cpu=true"));
        settings.fusion = fusion::withSwitch(settings.fusion, text.substr(0, equals), text.substr(equals + 1));
    }
    if (const auto preset = input.flags.find("--against"))
        settings.fusion.comparedPreset = fusion::presetNamed(*preset).name;
}

std::string someNames(const Graph& graph, std::span<const NodeId> nodes)
{
    constexpr std::size_t MostNames = 12;
    std::vector<std::string> names;
    for (const NodeId node : nodes.first(std::min(nodes.size(), MostNames)))
        names.push_back(elided(graph.name(node), 40));
    return concat(join(names, ", "),
                  nodes.size() > MostNames ? " and " + withCommas(nodes.size() - MostNames) + " more" : "");
}

void addKernelLines(Lines& lines, const Graph& graph, const fusion::Plan& plan)
{
    constexpr std::size_t MostKernels = 12;
    std::size_t number = 0;
    for (const fusion::Kernel& kernel : plan.kernels) {
        if (kernel.isFused && ++number <= MostKernels)
            lines.push_back(concat("  kernel ", std::to_string(number), ": ", someNames(graph, kernel.nodes)));
    }
    if (number > MostKernels)
        lines.push_back(
            concat("  and ", counted(number - MostKernels, "more fused kernel"), "; --json lists them all"));
    for (const fusion::Refusal& refusal : plan.refusals())
        lines.push_back(concat("  not fused, as ", refusal.reason, ": ", someNames(graph, refusal.nodes)));
}

void addPlanLines(Lines& lines, const Graph& graph, const Report& report, const FusionSettings& settings)
{
    const auto& result = static_cast<const FusionResult&>(*report.result);
    if (!result.plan && result.isDefault)
        lines.push_back("  For a graph this large, choose a preset with --fuser.");
    if (!result.plan)
        return;
    if (result.isDefault)
        lines.push_back(concat("  No preset is chosen, and ", result.preset, " is the default here; see --fuser."));
    for (const fusion::Remark& remark : report.findings.empty() ? result.plan->remarks : std::vector<fusion::Remark>())
        lines.push_back("  " + remark.message);
    if (result.unfused) {
        lines.push_back(concat("  Memory traffic is ", result.totals.trafficText(), ". Without fusion it is ",
                               result.unfused->trafficText(), ", in ", counted(result.unfused->launches, "kernel"),
                               "."));
    }
    addKernelLines(lines, graph, *result.plan);
    if (result.unfused && !settings.comparedPreset.empty()) {
        lines.push_back(concat("  ", settings.comparedPreset, " groups ", counted(result.differing.size(), "node"),
                               " otherwise", result.differing.empty() ? "" : ": ", someNames(graph, result.differing)));
    }
}

void addComparisonLines(Lines& lines, std::span<const FuserRow> rows)
{
    const auto addRow = [&](std::string preset, const std::string& kernels, const std::string& traffic) {
        const auto right = [](const std::string& text) {
            return std::string(14 - std::min<std::size_t>(characterCount(text), 13), ' ') + text;
        };
        preset.resize(14, ' ');
        lines.push_back(concat("  ", preset, right(kernels), right(traffic)));
    };
    if (!rows.empty())
        addRow("Preset", "Kernels", "Traffic");
    for (const FuserRow& row : rows) {
        addRow(std::string(row.preset.empty() ? "no fusion" : row.preset), withCommas(row.totals.launches),
               row.totals.trafficText());
    }
    if (const std::string assumption = assumptionOf(rows); !assumption.empty())
        lines.push_back("  " + assumption);
    for (const FuserRow& row : rows) {
        if (!row.problem.empty())
            lines.push_back(concat("  ", row.preset, ": ", row.problem));
        if (row.preset == "nvfuser")
            lines.push_back("  nvfuser: this prediction is unmeasured, and optimistic.");
    }
}

Lines fusionLines(const LensInput& input, const Report& report, const GivenFlags& flags)
{
    Lines lines;
    addPlanLines(lines, input.graph(), report, input.settings.fusion);
    if (flags.find("--all-presets"))
        addComparisonLines(lines, compareFusers(input));
    return lines;
}

void addComparisonJson(const LensInput& input, const Report&, const GivenFlags& flags, Json& object)
{
    if (flags.find("--all-presets"))
        object["comparison"] = comparisonJson(compareFusers(input));
}

} // namespace

Lens fusionRow()
{
    return {.id = "fusion",
            .title = "Fusion",
            .purpose = "Predict the kernels that each fuser makes",
            .run = runFusionLens,
            .sameTo = sameToFusionLens,
            .foldsOutlines = true,
            .admit = admitFuser,
            .applyFlags = applyFuserFlags,
            .script = [](const ScriptInput& input) { return fusionScript(input.settings.fusion); },
            .flags = {{"--all-presets", "", "Add the totals of no fusion and of each preset", Flag::Takes::Nothing}},
            .text = fusionLines,
            .json = addComparisonJson};
}

} // namespace fxlens
