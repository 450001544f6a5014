#include "core/lenses/fusion/FusionLens.h"

#include "core/base/Error.h"
#include "core/graph/Nested.h"
#include "core/lenses/fusion/Forecast.h"
#include "core/lenses/fusion/Outlook.h"
#include "core/lenses/report/Figures.h"
#include "core/lenses/report/OrNull.h"
#include "core/torch/inductor/OwnConfig.h"
#include "core/torch/ops/DeviceMap.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace fxlens {
namespace {

using namespace fusion;

/// Every lens runs on every graph that is opened, so a larger one waits until the user sets something.
constexpr std::size_t MostNodesUnasked = 100'000;

/// For each node, a number that is equal in two plans if the node's fused kernels have the same nodes in both.
Column<NodeId, std::uint64_t> companyOf(const Plan& plan)
{
    Column<NodeId, std::uint64_t> company(plan.reasons.size(), 0);
    for (const Kernel& kernel : plan.kernels) {
        if (!kernel.isFused)
            continue;
        const std::string_view bytes(reinterpret_cast<const char*>(kernel.nodes.data()),
                                     kernel.nodes.size() * sizeof(NodeId));
        const std::uint64_t hash = std::hash<std::string_view>()(bytes);
        for (const NodeId node : kernel.nodes)
            company[node] += hash;
    }
    return company;
}

std::vector<NodeId> differingNodes(const Plan& a, const Plan& b)
{
    const auto inA = companyOf(a);
    const auto inB = companyOf(b);
    std::vector<NodeId> nodes;
    for (const NodeId node : inA.ids()) {
        if (inA[node] != inB[node])
            nodes.push_back(node);
    }
    return nodes;
}

Marks marksOf(const FusionResult& result, const Plan& plan, std::string_view comparedPreset)
{
    enum : std::uint8_t { Fused, Alone, Differs };
    const Hue hue = plan.isReal ? Hue::Green : Hue::Blue;
    Marks marks{plan.isReal ? "Real fusion" : concat("Predicted for ", result.preset),
                {{"In a fused kernel", hue}, {"A launch of its own", Hue::Orange}}};
    marks.categories.assign(plan.reasons.size(), Marks::NoCategory);
    Tally& launches = marks.tallies.emplace_back(Tally{.noun = "kernel"});
    Column<NodeId, std::uint32_t> kernelCounts(plan.reasons.size(), 0);
    std::size_t number = 0;
    for (const Kernel& kernel : plan.kernels) {
        if (!kernel.nodes.empty())
            launches.amounts.emplace_back(kernel.nodes.back(), 1);
        for (const NodeId node : kernel.nodes) {
            marks.categories[node] = std::min<std::uint8_t>(marks.categories[node], kernel.isFused ? Fused : Alone);
            kernelCounts[node] += kernel.isFused ? 1 : 0;
        }
        number += kernel.isFused ? 1 : 0;
        if (!kernel.outline.empty())
            marks.outlines.push_back({"kernel " + std::to_string(number), hue, !plan.isReal, kernel.outline});
    }
    if (!result.differing.empty())
        marks.legend.push_back({concat("Grouped otherwise by ", comparedPreset), Hue::Purple});
    for (const NodeId node : result.differing) {
        marks.categories[node] = Differs;
        marks.badges.push_back({node, "differs", Hue::Purple});
    }
    for (const auto& [node, effect, reason] :
         result.cudaGraph ? std::span(result.cudaGraph->obstacles) : std::span<const inductor::Obstacle>()) {
        marks.badges.push_back({node, concat(verbOf(effect), " CUDA graph"),
                                effect == inductor::Recording::Prevented ? Hue::Red : Hue::Orange});
        kernelCounts[node] = 0;
    }
    for (const NodeId node : kernelCounts.ids()) {
        if (kernelCounts[node] > 1 && marks.categories[node] != Differs)
            marks.badges.push_back({node, concat("in ", counted(kernelCounts[node], "kernel")), hue});
    }
    return marks;
}

/// If so, TorchScript's fusers assume a GPU unless they may fuse on the CPU, and Inductor assumes the CPU.
bool namesNoDevice(const Planner& planner, const Switches& switches)
{
    const DeviceMap devices(planner.facts.graph, planner.facts.operators);
    return switches.device == DeviceChoice::AsInFile &&
           std::ranges::count(devices.names(), "meta") == std::ssize(devices.names());
}

/// The real kernels are drawn until a switch changes one.
void forecastInductor(const Planner& planner, FusionResult& result)
{
    const FusionSettings& settings = planner.input.settings.fusion;
    Forecast forecast(planner);
    const Switches switches = forecast.switchesFor(settings);
    if (forecast.own.fuser.empty()) { // the target has no Inductor
        result.plan = planner.predict(switches);
        result.totals = result.plan->totals();
        return;
    }
    const auto& compiled = forecast.compiled;
    result.ownSwitches = forecast.ownSwitches;
    result.start = forecast.start;
    result.cudaGraph = planner.cudaGraph(
        switches.device, inductor::ownConfigOf(planner.input.document, planner.input.graph().info).partitions);
    if (const auto& pace = forecast.pace) {
        result.isMeasured = pace->wasCompiled;
        result.timeBasis = pace->wasCompiled
                               ? "as measured"
                               : "predicted from the " + formatSeconds(pace->measured) + " measured without fusion";
    }
    if (compiled)
        result.modelLaunches = forecast.launchesOf(forecast.own);

    const inductor::Config own = forecast.switchesFor({}).inductor;
    std::optional<Plan> edited;
    if (switches.inductor != own) {
        edited = forecast.planAt(settings);
        result.effect = forecast.effectOf(forecast.own, *edited);
    }
    const Totals modelled = edited ? edited->totals() : forecast.own.totals();
    result.totals = result.effect.value_or(Effect()).appliedTo(result.start);
    result.totals.bytes = modelled.bytes;
    result.totals.complete = modelled.complete;

    const bool isAsRead = compiled && (!result.effect || result.effect->regroupings.empty());
    if (isAsRead)
        result.plan = planOfCode(planner.facts, *compiled->code);
    if (!result.plan) {
        result.plan = !forecast.modelsShownGraph() ? planner.predict(switches, Planner::Remember::Yes)
                      : edited                     ? std::move(*edited)
                                                   : std::move(forecast.own);
    }
    result.totals.fusedKernels = result.plan->totals().fusedKernels;
    if (isAsRead && !result.plan->isReal) {
        result.plan->remarks.push_back({"no-provenance", Severity::Note,
                                        "The file does not say which nodes its kernels have, so the groups are "
                                        "predicted. fxlens.capture records them."});
    }
    if (!result.plan->isReal && forecast.launchesOf(*result.plan) < result.plan->kernels.size()) {
        result.plan->remarks.push_back({"shared-function", Severity::Note,
                                        "On the CPU, neighbouring kernels are one function, and count as one launch."});
    }
    if (switches.inductor.layoutOptimization != own.layoutOptimization ||
        switches.inductor.forceLayoutOptimization != own.forceLayoutOptimization) {
        result.plan->remarks.push_back({"rough-prediction", Severity::Note,
                                        "The time leaves out that a convolution's speed depends on its layout."});
    }
}

void predict(const Planner& planner, FusionResult& result)
{
    const FusionSettings& settings = planner.input.settings.fusion;
    const Switches switches(settings);
    result.preset = planner.presetOf(switches).name;
    result.isDefault = !switches.preset;
    if (settings == FusionSettings() && planner.facts.graph.nodeCount() > MostNodesUnasked)
        return;
    result.timeBasis =
        concat("predicted for ", planner.costs.gpu().name.empty() ? "your GPU" : planner.costs.gpu().name);
    if (result.preset == InductorPreset) {
        forecastInductor(planner, result);
    } else {
        result.plan = planner.predict(switches);
        result.totals = result.plan->totals();
    }
    result.unfused = planner.unfused(switches.device).totals();
    if (settings.comparedPreset.empty())
        return;
    FusionSettings other = withPreset(settings, settings.comparedPreset);
    other.switches.merge(ownSwitchesOf(planner.input.document, planner.input.graphIndex));
    Switches compared(other);
    if (namesNoDevice(planner, switches)) { // both plans are for the device that the first assumes
        const bool onCpu = result.preset == InductorPreset || switches[JitSwitch::FuseOnCpu];
        compared.device = onCpu ? DeviceChoice::Cpu : DeviceChoice::Cuda;
    }
    result.differing = differingNodes(*result.plan, planner.predict(compared));
}

Json cudaGraphJson(const Graph& graph, const inductor::CudaGraph& cudaGraph)
{
    const auto nameOf = [](inductor::Recording recording) {
        constexpr std::array<const char*, 5> Names{"whole", "partitioned", nullptr, "prevented", "no-gpu"};
        const char* name = Names.at(static_cast<std::size_t>(recording));
        return name ? Json(name) : Json();
    };
    Json obstacles = Json::array();
    for (const auto& [node, effect, reason] : cudaGraph.obstacles)
        obstacles.push_back({{"node", graph.name(node)}, {"effect", nameOf(effect)}, {"reason", reason}});
    return {{"verdict", nameOf(cudaGraph.recording)}, {"obstacles", std::move(obstacles)}};
}

} // namespace

Json comparisonJson(std::span<const FuserRow> rows)
{
    Json list = Json::array();
    for (const FuserRow& row : rows) {
        list.push_back({{"preset", row.preset.empty() ? Json() : Json(row.preset)},
                        {"kernel_count", row.totals.launches},
                        {"kernel_bytes", orNull(row.totals.exactBytes())},
                        {"kernel_seconds", orNull(row.totals.seconds)},
                        {"assumed_device", row.assumedDevice.empty() ? Json() : Json(row.assumedDevice)},
                        {"problem", row.problem.empty() ? Json() : Json(row.problem)}});
    }
    return list;
}

Report runFusionLens(const LensInput& input)
{
    const auto result = std::make_shared<FusionResult>();
    Report report{.result = result};
    if (!NodeFacts::of(input.cache).hasKnownOperators)
        return report;
    const bool isUntouched = input.settings.fusion == FusionSettings();
    Settings withoutSymbols{
        .dependencies = input.settings.dependencies, .memory = input.settings.memory, .target = input.settings.target};
    withoutSymbols.memory.symbols.clear();
    const Planner planner({input.document, input.graphIndex, isUntouched ? withoutSymbols : input.settings,
                           input.engine, input.cache, input.stop});
    try {
        result->plan = planner.realPlan();
        if (result->plan)
            result->totals = result->plan->totals();
        else
            predict(planner, *result);
    } catch (const Error& error) {
        report.findings.push_back({"bad-fusion-setting", Severity::Warning, error.what()});
    }
    if (!result->plan)
        return report;
    Plan& plan = *result->plan;
    if (isUntouched && result->unfused && !input.settings.memory.symbols.empty())
        plan.remarks.push_back(
            {"symbols-ignored", Severity::Note, "Choose a preset to have the symbols' values count."});
    report.summary =
        concat(counted(result->totals.launches, "kernel"), plan.isReal || (result->modelLaunches && !result->effect)
                                                               ? ", as fused in the file"
                                                               : concat(" predicted for ", result->preset));
    report.marks = marksOf(*result, plan, input.settings.fusion.comparedPreset);
    for (const Remark& remark : isUntouched ? std::vector<Remark>() : plan.remarks)
        report.findings.push_back({std::string(remark.code), remark.severity, remark.message});
    return report;
}

bool sameToFusionLens(const Settings& a, const Settings& b)
{
    return a.fusion == b.fusion && a.target == b.target && a.dependencies == b.dependencies &&
           a.memory.gpu == b.memory.gpu && a.memory.bandwidth == b.memory.bandwidth &&
           a.memory.peakFlops == b.memory.peakFlops &&
           (a.fusion == FusionSettings() ? a.memory.symbols.empty() == b.memory.symbols.empty()
                                         : a.memory.symbols == b.memory.symbols);
}

std::vector<FuserRow> compareFusers(const LensInput& input)
{
    const Planner planner(input);
    if (!planner.facts.hasKnownOperators || planner.realPlan())
        return {};
    FusionSettings settings = input.settings.fusion;
    const Switches kept(withPreset(settings, ""));
    std::string_view assumed;
    if (namesNoDevice(planner, kept)) {
        assumed = kept[JitSwitch::FuseOnCpu] ? "cpu" : "cuda";
        settings = withSwitch(settings, DeviceSwitch, assumed);
    }
    settings.switches.merge(ownSwitchesOf(input.document, input.graphIndex));
    std::vector<FuserRow> rows{{.totals = planner.unfused(Switches(settings).device).totals()}};
    for (const Preset& preset : presets()) {
        const Plan plan = planner.predict(Switches(withPreset(settings, preset.name)));
        const auto problem = std::ranges::find(plan.remarks, Severity::Warning, &Remark::severity);
        rows.push_back({preset.name, plan.totals(), problem == plan.remarks.end() ? "" : problem->message, assumed});
    }
    return rows;
}

std::string assumptionOf(std::span<const FuserRow> rows)
{
    if (rows.empty() || rows.back().assumedDevice.empty())
        return {};
    return concat("The file names no device, so all rows are for ",
                  rows.back().assumedDevice == "cpu" ? "the CPU." : "a GPU.");
}

std::vector<std::pair<std::size_t, const Kernel*>> FusionResult::fusedKernelsOf(NodeId node) const
{
    std::vector<std::pair<std::size_t, const Kernel*>> found;
    std::size_t number = 0;
    for (const Kernel& kernel : plan ? std::span(plan->kernels) : std::span<const Kernel>()) {
        number += kernel.isFused ? 1 : 0;
        if (kernel.isFused && std::ranges::binary_search(kernel.nodes, node))
            found.emplace_back(number, &kernel);
    }
    return found;
}

void FusionResult::writeJson(const Graph& graph, Json& object) const
{
    Json groups = Json::array();
    Json::object_t reasons; // appended to, since a search for each key would take quadratic time
    Json notes = Json::array();
    if (plan) {
        for (const Kernel& kernel : plan->kernels) {
            if (kernel.isFused)
                groups.push_back(namesJson(graph, kernel.nodes));
        }
        for (const NodeId node : graph.nodes()) {
            if (!plan->reasons[node].empty() && isOwn(graph, node))
                reasons.emplace_back(graph.name(node), plan->reasons[node]);
        }
        for (const Remark& remark : plan->remarks)
            notes.push_back(remark.message);
    }
    object["preset"] = preset.empty() ? Json() : Json(preset);
    object["fuser"] = plan && !plan->fuser.empty() ? Json(plan->fuser) : Json();
    object["predicted"] = plan ? Json(!plan->isReal) : Json();
    object["groups"] = std::move(groups);
    object["kernel_count"] = plan ? Json(totals.launches) : Json();
    object["kernel_bytes"] = plan ? orNull(totals.exactBytes()) : Json();
    object["unfused_kernel_count"] = unfused ? Json(unfused->launches) : Json();
    object["unfused_kernel_bytes"] = unfused ? orNull(unfused->exactBytes()) : Json();
    object["reasons"] = std::move(reasons);
    object["differing"] = namesJson(graph, differing);
    object["fusion_notes"] = std::move(notes);
    object["kernel_seconds"] = plan ? orNull(totals.seconds) : Json();
    object["read_kernel_count"] = modelLaunches ? Json(start.launches) : Json();
    object["model_kernel_count"] = orNull(modelLaunches);
    object["measured_seconds"] = isMeasured ? orNull(start.seconds) : Json();
    object["effect"] = effect ? effect->json() : Json();
    object["cuda_graph"] = cudaGraph ? cudaGraphJson(graph, *cudaGraph) : Json();
}

} // namespace fxlens
