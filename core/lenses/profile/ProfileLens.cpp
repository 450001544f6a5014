#include "core/lenses/profile/ProfileLens.h"

#include "core/base/Error.h"
#include "core/base/Text.h"
#include "core/groups/GroupTree.h"
#include "core/lenses/LensRow.h"
#include "core/lenses/memory/MemoryLens.h"
#include "core/lenses/profile/ProfileText.h"
#include "core/lenses/step/StepResult.h"

#include <array>
#include <nlohmann/json.hpp>

namespace fxlens::profile {
namespace {

using profiler::Site;

std::string_view outerPath(std::string_view path)
{
    return path.substr(0, contains(path, ".") ? path.rfind('.') : 0);
}

std::string_view commonPath(std::string_view path, std::string_view other)
{
    while (!path.empty() && !(other.starts_with(path) && (other.size() == path.size() || other[path.size()] == '.')))
        path = outerPath(path);
    return path;
}

std::string_view moduleOfSite(const Site& site, const GroupTree& groups)
{
    std::string_view path = groups.modulePath(site.nodes.front());
    for (const NodeId node : site.nodes)
        path = commonPath(path, groups.modulePath(node));
    return path;
}

/// The id in the table of GPUs for the name that a driver gives. Other variants have other rates, and stay unknown.
std::string gpuIdOf(std::string_view name)
{
    constexpr std::pair<std::string_view, std::string_view> Endings[] = {{" T4", "t4"},
                                                                         {" A10", "a10"},
                                                                         {" L4", "l4"},
                                                                         {" L40S", "l40s"},
                                                                         {" RTX 4090", "rtx-4090"},
                                                                         {" RTX 5090", "rtx-5090"},
                                                                         {"A100-SXM4-40GB", "a100-40"},
                                                                         {"A100-SXM4-80GB", "a100-80"},
                                                                         {" H100 PCIe", "h100-pcie"},
                                                                         {" H100 80GB HBM3", "h100"},
                                                                         {" H200", "h200"},
                                                                         {" B200", "b200"},
                                                                         {" MI300X", "mi300x"},
                                                                         {" MI350X", "mi350x"}};
    const auto* found = std::ranges::find_if(Endings, [&](const auto& row) { return name.ends_with(row.first); });
    return std::string(found == std::end(Endings) ? "" : found->second);
}

/// A generated kernel reads what comes from outside it, and writes what is used outside it.
std::optional<double> fusedSeconds(const Site& site, const Graph& graph, const MemoryResult& memory)
{
    const auto isOutside = [&](NodeId node) { return !std::ranges::binary_search(site.nodes, node); };
    std::map<NodeId, double> moved; // by the node that made the storage
    double computing = 0;
    for (const NodeId node : site.nodes) {
        const NodeCost& cost = memory.costs[node];
        if (!cost.seconds || !cost.allocated || !cost.bytesMoved || !memory.gpu->bandwidth)
            return std::nullopt;
        computing += cost.bound == Bound::Compute ? *cost.seconds : 0;
        if (std::ranges::any_of(graph.users(node), isOutside))
            moved[node] = static_cast<double>(*cost.allocated);
        for (const NodeId input : graph.inputs(node)) {
            if (const NodeId owner = memory.ownerOf(input); owner.valid() && isOutside(owner)) {
                const auto whole = static_cast<double>(memory.costs[owner].allocated.value_or(0));
                moved[owner] = std::max(moved[owner], std::min(whole, *cost.bytesMoved));
            }
        }
    }
    double bytes = 0;
    for (const auto& [owner, size] : moved)
        bytes += size;
    return std::max(computing, bytes / *memory.gpu->bandwidth);
}

void predict(const LensInput& input, ProfileResult& result)
{
    Settings settings = input.settings;
    if (settings.memory.gpu.empty() && result.trace->hasWork)
        settings.memory.gpu = gpuIdOf(result.trace->gpu);
    const Report costs =
        runMemoryLens({input.document, input.graphIndex, settings, input.engine, input.cache, input.stop});
    const auto& memory = static_cast<const MemoryResult&>(*costs.result);
    result.gpu = memory.gpu;
    const bool isBackward =
        std::ranges::none_of(result.times->sites, [](const Site& site) { return site.forward > 0; });
    for (const Site& site : result.times->sites) {
        Prediction& prediction = result.predictions.emplace_back(Prediction{isBackward ? site.backward : site.forward});
        if (memory.costs.empty() || site.nodes.empty() || site.hasOtherShapes || prediction.measured == 0)
            continue;
        const auto calls = static_cast<double>(site.calls);
        for (const NodeId node : site.nodes) {
            // A kernel also lists the product whose bias it adds.
            if (const auto flops = memory.costs[node].flops; flops > 0 && site.kernel.empty())
                prediction.flops = *flops * calls;
        }
        const auto seconds = site.kernel.empty() || !memory.gpu ? memory.costs[site.nodes.front()].seconds
                                                                : fusedSeconds(site, input.graph(), memory);
        if (seconds > 0)
            prediction.limit = *seconds * 1e9 * calls;
    }
}

void findSites(const Graph& graph, ProfileResult& result)
{
    const std::vector<Site>& sites = result.times->sites;
    const auto rank = [&](std::uint32_t index) { return std::pair(sites[index].kernel.empty(), sites[index].time()); };
    result.siteOf.resize(graph.nodeCount());
    for (std::uint32_t index = 0; index < sites.size(); ++index) {
        for (const NodeId node : sites[index].nodes) {
            if (auto& known = result.siteOf[node]; !known || rank(index) > rank(*known))
                known = index;
        }
    }
}

/// The legend gives each step as the amount that boxes show, and as a share of `whole`.
void addHeatScale(Marks& marks, double whole, std::span<const std::pair<double, const char*>> shares,
                  std::string (*text)(double))
{
    constexpr std::array Hues{Hue::Heat2, Hue::Heat3, Hue::Heat4};
    marks.legend = {{"Under " + text(whole * shares.front().first), Hue::Heat1}};
    for (const auto& [share, percent] : shares) {
        marks.legend.push_back(
            {concat("From ", text(whole * share), " (", percent, ")"), Hues[marks.heatSteps.size()]});
        marks.heatSteps.push_back(whole * share);
    }
}

Marks timeMarks(const Graph& graph, const GroupTree& groups, const ProfileResult& result)
{
    constexpr std::pair<double, const char*> Shares[]{{0.001, "0.1%"}, {0.01, "1%"}, {0.05, "5%"}};
    constexpr auto Time = Tally::Unit::Nanoseconds;
    Marks marks{.legendTitle = result.trace->hasWork ? "Measured GPU time" : "Measured host time",
                .categories = Column<NodeId, std::uint8_t>(graph.nodeCount(), Marks::NoCategory)};
    addHeatScale(marks, result.trace->totalCost, Shares, timeText);
    marks.tallies = {{Time, "measured"}, {Time, "in shared kernels"}};
    const std::vector<Site>& sites = result.times->sites;
    for (const NodeId node : graph.nodes()) {
        const Site* site = result.siteOf[node] ? &sites[*result.siteOf[node]] : nullptr;
        if (!site || site->time() == 0)
            continue;
        marks.categories[node] = marks.heatOf(site->time());
        if (node == site->nodes.back())
            marks.badges.push_back({node, concat(timeText(site->time()), site->nodes.size() > 1 ? " fused" : "")});
    }
    for (const Site& site : sites) {
        if (site.nodes.empty() || site.time() == 0)
            continue;
        const std::string_view module = moduleOfSite(site, groups);
        const auto own = std::ranges::find(site.nodes, module, [&](NodeId node) { return groups.modulePath(node); });
        if (own != site.nodes.end())
            marks.tallies[0].amounts.emplace_back(*own, site.time());
        else
            marks.tallies[1].amounts.emplace_back(site.nodes.back(), site.time());
    }
    return marks;
}

Marks peakMarks(const snapshot::PeakNodes& made)
{
    constexpr std::pair<double, const char*> Shares[]{{0.01, "1%"}, {0.1, "10%"}, {0.5, "50%"}};
    Marks marks{.legendTitle = "Alive at the peak"};
    Tally& tally = marks.tallies.emplace_back(Tally{Tally::Unit::Bytes, "alive"});
    const auto all = static_cast<double>(std::max<std::int64_t>(made.total.front(), 1));
    addHeatScale(marks, all, Shares, formatBytes);
    for (const NodeId node : made.total.ids()) {
        const auto bytes = static_cast<double>(made.total[node]);
        marks.categories.add(marks.heatOf(bytes));
        marks.badges.push_back({node, formatBytes(bytes)});
        tally.amounts.emplace_back(node, made.own[node]);
    }
    return marks;
}

/// `layers.*.mlp`, since all layers run the same lines.
std::string withoutLayerNumbers(std::string_view path)
{
    std::vector<std::string> parts;
    for (const std::string_view part : split(path, '.'))
        parts.emplace_back(toInteger(part) ? "*" : part);
    return join(parts, ".");
}

/// A stack belongs to the module of the nodes that have its line, or else to the file of its innermost `forward`.
void findHoldingModules(const LensInput& input, ProfileResult& result)
{
    const auto placeOf = [](const Frame& frame) { return std::string(afterLast(frame.shortPlace(), '\\')); };
    const Graph& graph = input.graph();
    std::map<std::string, std::string> moduleOfLine;
    for (const NodeId node : madeOf(graph) ? IdRange<NodeId>() : graph.nodes()) {
        const std::string path = withoutLayerNumbers(input.cache.groups().modulePath(node));
        for (const Frame& frame : graph.stack(node)) {
            std::string& known = moduleOfLine.try_emplace(placeOf(frame), path).first->second;
            known.resize(commonPath(known, path).size());
        }
    }
    std::map<std::string, std::int64_t> bytes;
    for (const snapshot::Holding& holding : result.snapshot->fullest()->atPeak) {
        std::string name;
        std::string file = "(in no module)";
        const std::vector<std::uint32_t>& frames = result.snapshot->stacks[holding.stack].frames;
        for (auto index = frames.rbegin(); index != frames.rend(); ++index) {
            const Frame& frame = result.snapshot->frames[*index];
            if (const auto found = moduleOfLine.find(placeOf(frame)); found != moduleOfLine.end())
                name = found->second.size() > name.size() ? found->second : name;
            if (frame.function == "forward")
                file = concat("forward in ", afterLast(afterLast(frame.file, '/'), '\\'));
        }
        bytes[name.empty() ? file : name] += holding.bytes;
    }
    result.bytesByModule.assign(bytes.begin(), bytes.end());
    std::ranges::stable_sort(result.bytesByModule, std::greater(), [](const auto& row) { return row.second; });
}

/// The graph's own, or the one whose name has its rank as the capture module writes it, or else the first.
const snapshot::Snapshot* snapshotOf(const LensInput& input)
{
    if (const auto* made = dynamic_cast<const snapshot::PeakNodes*>(madeOf(input.graph())))
        return made->snapshot;
    const auto all = input.document.attached<snapshot::Snapshot>();
    const std::string mark = concat("rank", std::to_string(input.graph().info.rank.value_or(0)), ".");
    const auto own =
        std::ranges::find_if(all, [&](const auto* each) { return contains(afterLast(each->file, '/'), mark); });
    return own != all.end() ? *own : all.empty() ? nullptr : all.front();
}

void addSnapshot(const LensInput& input, ProfileResult& result, Report& report)
{
    findHoldingModules(input, result);
    if (const auto* made = dynamic_cast<const snapshot::PeakNodes*>(madeOf(input.graph())))
        report.marks = peakMarks(*made);
    if (report.summary.empty())
        report.summary =
            "measured peak " + formatBytes(static_cast<double>(result.snapshot->fullest()->peak.allocated));
    if (madeOf(input.graph()))
        return;
    try {
        result.step = step::resultOf(input);
    } catch (const Error&) { // it has no shapes, or trains nothing
        result.step = nullptr;
    }
}

} // namespace

ModuleTimes modulesOf(const profiler::GraphTimes& times, const GroupTree& groups)
{
    ModuleTimes modules;
    for (const Site& site : times.sites) {
        if (site.nodes.empty())
            continue;
        for (std::string_view path = moduleOfSite(site, groups);; path = outerPath(path)) {
            ModuleTime& module = modules[std::string(path)];
            module = {module.forward + site.forward, module.backward + site.backward,
                      std::min(module.node, site.nodes.front())};
            if (path.empty())
                break;
        }
    }
    return modules;
}

std::string describeNode(const ProfileResult& result, NodeId node)
{
    if (node.index >= result.siteOf.size() || !result.siteOf[node])
        return {};
    const Site& site = result.times->sites[*result.siteOf[node]];
    std::vector<std::string> parts;
    if (site.forward > 0 || site.backward == 0)
        parts.push_back(timeText(site.forward) + " forward");
    if (site.backward > 0)
        parts.push_back(timeText(site.backward) + " backward");
    std::string text = concat(join(parts, ", "), site.calls > 0 ? " in " + counted(site.calls, "call") : "");
    if (!site.kernel.empty())
        text += concat(" of ", site.kernel, ", which has ", counted(site.nodes.size(), "node"));
    if (const Prediction& prediction = result.predictions[*result.siteOf[node]]; prediction.limit)
        text += concat("; predicted ", timeText(*prediction.limit), " at the limit of ", result.gpu->name);
    return text + (site.hasOtherShapes ? "; it ran on other sizes than the graph has" : "");
}

void ProfileResult::writeJson(const Graph&, Json& object) const
{
    if (trace)
        object["measured_us"] = times ? Json(times->time() / 1000) : Json();
}

Report runProfileLens(const LensInput& input)
{
    const auto result = std::make_shared<ProfileResult>();
    Report report{.result = result};
    result->trace = profiler::traceOf(input.document, input.graphIndex);
    result->snapshot = snapshotOf(input);
    if (result->trace) {
        result->measured = profiler::measure(input.document, *result->trace, input.stop);
        if (const auto found = result->measured->graphs.find(input.graphIndex); found != result->measured->graphs.end())
            result->times = &found->second;
    }
    if (result->times) {
        findSites(input.graph(), *result);
        predict(input, *result);
        result->modules = modulesOf(*result->times, input.cache.groups());
        report.marks = timeMarks(input.graph(), input.cache.groups(), *result);
        report.summary = timeText(result->times->time()) + " measured";
    }
    if (result->snapshot && result->snapshot->fullest())
        addSnapshot(input, *result, report);
    if ((result->trace || result->snapshot) && input.graphIndex == input.document.mainGraph()) {
        for (const Notice& notice : noticesOf(input.document, result->measured.get()))
            report.findings.push_back({notice.code, notice.severity, notice.message});
    }
    return report;
}

Lens profileRow()
{
    return {.id = "profile",
            .title = "Profile",
            .purpose = "Show measured time and memory",
            .run = runProfileLens,
            .sameTo = sameIn<&Settings::memory, &Settings::training, &Settings::sharding>,
            .tellsTwinsApart = [](const Document& document, bool) {
                return !document.attached<kineto::Trace>().empty() || !document.attached<snapshot::Snapshot>().empty();
            }};
}

} // namespace fxlens::profile
