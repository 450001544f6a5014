#include "core/base/Error.h"
#include "core/lenses/LensRow.h"
#include "core/lenses/fusion/FusionLens.h"
#include "core/lenses/fusion/Outlook.h"
#include "core/lenses/fusion/Suggestions.h"
#include "core/lenses/fusion/Switches.h"
#include "core/lenses/report/Figures.h"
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
            lines.push_back(concat("  kernel ", std::to_string(number), kernel.name.empty() ? "" : ", ",
                                   elided(kernel.name, 60), ": ", someNames(graph, kernel.nodes)));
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
    if (result.isDefault && !result.modelLaunches)
        lines.push_back(concat("  No preset is chosen, and ", result.preset, " is the default here; see --fuser."));
    for (const fusion::Remark& remark : report.findings.empty() ? result.plan->remarks : std::vector<fusion::Remark>())
        lines.push_back("  " + remark.message);
    if (result.unfused) {
        lines.push_back(concat(result.modelLaunches ? "  Predicted memory traffic is " : "  Memory traffic is ",
                               result.totals.trafficText(), ". Without fusion it is ", result.unfused->trafficText(),
                               ", in ", counted(result.unfused->launches, "kernel"), "."));
    }
    for (const std::string& line : fusion::outlookOf(result))
        lines.push_back("  " + line);
    addKernelLines(lines, graph, *result.plan);
    if (const auto& cudaGraph = result.cudaGraph; cudaGraph && cudaGraph->recording != inductor::Recording::NoGpu) {
        lines.push_back("  " + fusion::verdictOf(*cudaGraph));
        for (const fusion::Refusal& obstacle : fusion::obstaclesOf(*cudaGraph))
            lines.push_back(concat("    ", obstacle.reason, ": ", someNames(graph, obstacle.nodes)));
    }
    if (result.unfused && !settings.comparedPreset.empty()) {
        lines.push_back(concat("  ", settings.comparedPreset, " groups ", counted(result.differing.size(), "node"),
                               " otherwise", result.differing.empty() ? "" : ": ", someNames(graph, result.differing)));
    }
}

void addComparisonLines(Lines& lines, std::span<const FuserRow> rows)
{
    const bool isTimed = std::ranges::any_of(rows, [](const FuserRow& row) { return row.totals.seconds > 0; });
    const auto addRow = [&](std::string preset, const std::string& kernels, const std::string& traffic,
                            const std::string& time) {
        const auto right = [](const std::string& text) {
            return std::string(14 - std::min<std::size_t>(characterCount(text), 13), ' ') + text;
        };
        preset.resize(14, ' ');
        lines.push_back(concat("  ", preset, right(kernels), right(traffic), isTimed ? right(time) : ""));
    };
    if (!rows.empty())
        addRow("Preset", "Kernels", "Traffic", "Time");
    for (const FuserRow& row : rows) {
        addRow(std::string(row.preset.empty() ? "no fusion" : row.preset), withCommas(row.totals.launches),
               row.totals.trafficText(), row.totals.seconds ? formatSeconds(*row.totals.seconds) : "unknown");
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

void addSuggestions(const Question& question, Answer& answer)
{
    if (!question.flags.find("--suggest") || question.graphs.empty())
        return;
    const Document& document = question.document;
    const std::string& preset = question.settings.fusion.preset;
    if (!preset.empty() && preset != fusion::InductorPreset)
        throw Error(concat("--suggest tries the switches of Inductor, and the fuser is ", preset));
    const std::vector<std::size_t> graphs =
        question.graphs.size() == 1 ? question.graphs : fusion::programOf(document, question.graphs.front());
    const fusion::Advice advice = fusion::suggestSettings(document, graphs, question.settings);
    answer.below.push_back(advice.verdict);
    Json list = Json::array();
    for (const fusion::Suggestion& suggestion : advice.suggestions) {
        std::vector<std::string> flags;
        for (const auto& [name, value] : suggestion.switches)
            flags.insert(flags.end(), {"--set", concat(name, "=", value)});
        list.push_back({{"flags", flags}, {"effect", suggestion.effect.json()}});
        answer.below.push_back(concat("  ", join(flags, " "), ": ", suggestion.effect.text()));
        for (const std::string& line : suggestion.effect.regroupingLines(3))
            answer.below.push_back("    " + line);
    }
    answer.fields["suggestions"] = std::move(list);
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
            .tellsTwinsApart = [](const Document& document,
                                  bool withResult) { return withResult && !document.attachments.empty(); },
            .admit = admitFuser,
            .applyFlags = applyFuserFlags,
            .script = [](const ScriptInput& input) { return fusionScript(input.settings.fusion); },
            .flags = {{"--all-presets", "", "Add the totals of no fusion and of each preset", Flag::Takes::Nothing},
                      {"--suggest", "", "Try Inductor's switches, and list those that help", Flag::Takes::Nothing}},
            .introduce = addSuggestions,
            .text = fusionLines,
            .json = addComparisonJson};
}

} // namespace fxlens
