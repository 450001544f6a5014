#include "core/lenses/devices/DevicesLens.h"

#include "core/base/Error.h"
#include "core/base/Text.h"
#include "core/graph/Nested.h"
#include "core/lenses/EdgeList.h"
#include "core/lenses/LensRow.h"

#include <nlohmann/json.hpp>

namespace fxlens {
namespace {

std::string summaryOf(const DeviceMap& devices)
{
    constexpr std::size_t Named = 3;
    if (!devices.usesNonCpu())
        return devices.printed() ? "CPU only" : "devices unknown";
    std::vector<std::string> names = devices.names();
    std::sort(names.begin(), names.end());
    return "uses " + (names.size() > Named ? counted(names.size(), "device") : join(names, ", "));
}

/// The CPU is always orange, so that it stands out among accelerators. Devices past the last hue share it.
void colourByDevice(const Graph& graph, const DevicesResult& result, Marks& marks)
{
    constexpr std::array Hues{Hue::Blue, Hue::Green, Hue::Purple, Hue::Sky, Hue::Yellow};
    const std::vector<std::string>& names = result.devices.names();
    std::map<std::string_view, std::size_t> byName;
    for (std::size_t device = 0; device < names.size(); ++device) {
        if (result.nodeCounts[device] > 0)
            byName.emplace(names[device], device);
    }

    std::vector<std::uint8_t> categoryOf(names.size(), Marks::NoCategory);
    std::size_t accelerators = 0;
    std::uint8_t lastAccelerator = 0;
    for (const auto& [name, device] : byName) {
        if (name != "cpu" && accelerators == Hues.size()) {
            marks.legend[lastAccelerator].label = "Other devices";
            categoryOf[device] = lastAccelerator;
            continue;
        }
        categoryOf[device] = static_cast<std::uint8_t>(marks.legend.size());
        lastAccelerator = name == "cpu" ? lastAccelerator : categoryOf[device];
        marks.legend.push_back({std::string(name), name == "cpu" ? Hue::Orange : Hues[accelerators++]});
    }
    marks.categories.reserve(graph.nodeCount());
    for (const compute::Index device : result.devices.indices())
        marks.categories.add(device == compute::UnknownDevice ? Marks::NoCategory : categoryOf[device]);
}

Marks marksFor(const Graph& graph, const DevicesResult& result)
{
    Marks marks{.legendTitle = "Device"};
    colourByDevice(graph, result, marks);
    Tally syncs{.noun = "sync"};
    Tally moved{.unit = Tally::Unit::Bytes, .noun = "moved"};
    Tally onCpu{.noun = "CPU node"};
    for (const NodeId node : result.syncs) {
        marks.badges.push_back({node, "sync", Hue::Red});
        syncs.amounts.emplace_back(node, 1);
    }
    for (const Transfer& transfer : result.transfers) {
        const std::string size = transfer.bytes ? " · " + formatBytes(static_cast<double>(*transfer.bytes)) : "";
        marks.edges.push_back({{transfer.source, transfer.node}, Hue::Red, concat("to ", transfer.to, size)});
        moved.amounts.emplace_back(transfer.node, transfer.bytes.value_or(0));
    }
    if (!result.transfers.empty())
        marks.legend.push_back({"Transfer", Hue::Red, Category::Sample::Edge});
    if (result.devices.usesNonCpu()) {
        for (const NodeId node : graph.nodes()) {
            if (!result.devices.onCpu(node))
                continue;
            marks.badges.push_back({node, "cpu", Hue::Orange});
            onCpu.amounts.emplace_back(node, 1);
        }
    }
    marks.tallies = {std::move(syncs), std::move(moved), std::move(onCpu)};
    return marks;
}

/// Whether the result for a nested graph has the node too. Without printed devices, only its caller can tell.
bool isToldInside(const Graph& graph, const DeviceMap& devices, NodeId node)
{
    return devices.printed() && !isOwn(graph, node);
}

Json textOrNull(std::string_view text)
{
    return text.empty() ? Json() : Json(text);
}

} // namespace

void DevicesResult::writeJson(const Graph& graph, Json& object) const
{
    object["uses_non_cpu"] = devices.usesNonCpu();
    object["devices_printed"] = devices.printed();
    auto& byNode = (object["devices"] = Json::object()).get_ref<Json::object_t&>();
    for (const NodeId node : graph.nodes()) {
        if (isOwn(graph, node) &&
            !devices.deviceOf(node).empty()) // appending directly, because operator[] searches all keys so far
            byNode.emplace_back(graph.name(node), devices.deviceOf(node));
    }
    Json& list = object["transfers"] = Json::array();
    for (const Transfer& transfer : transfers) {
        if (isToldInside(graph, devices, transfer.node))
            continue;
        list.push_back({{"node", graph.name(transfer.node)},
                        {"from", textOrNull(transfer.from)},
                        {"to", transfer.to},
                        {"bytes", transfer.bytes ? Json(*transfer.bytes) : Json()}});
    }
    for (auto [key, nodes] : {std::pair{"syncs", syncs}, {"mixed_inputs", mixedInputs}}) {
        std::erase_if(nodes, [&](NodeId node) { return isToldInside(graph, devices, node); });
        object[key] = namesJson(graph, nodes);
    }
}

Report runDevicesLens(const LensInput& input)
{
    const Graph& graph = input.graph();
    const Operators& operators = input.cache.operators();
    const auto result =
        std::make_shared<DevicesResult>(input.cache.get<DeviceMap>([&] { return DeviceMap(graph, operators); }));
    const DeviceMap& devices = result->devices;

    const EdgeList edges(input.cache);
    compute::DeviceUse use =
        input.engine.deviceUse(edges.flat(), devices.indices(), static_cast<compute::Index>(devices.names().size()));
    result->nodeCounts = std::move(use.nodeCounts);

    throwIfStopped(input.stop);
    Column<NodeId, bool> transfers(graph.nodeCount(), false);
    std::vector<Sync> syncs;
    if (devices.usesNonCpu()) {
        syncs = findSyncs(input.document, input.graphIndex, operators, devices);
        for (const Sync& sync : syncs)
            result->syncs.push_back(sync.node);
        for (const NodeId node : graph.nodes()) {
            if (auto transfer = transferAt(graph, node, operators[node], devices)) {
                result->transfers.push_back(std::move(*transfer));
                transfers[node] = true;
            }
        }
    }
    for (const compute::Index crossing : use.crossingEdges) {
        const NodeId user = edges[crossing].to;
        const bool listed = !result->mixedInputs.empty() && result->mixedInputs.back() == user;
        if (!listed && !transfers[user] && graph.inputs(user).size() > 1 && !handsOn(graph, user))
            result->mixedInputs.push_back(user);
    }

    std::vector<Finding> findings = deviceFindings(graph, operators, *result, syncs);
    for (Finding& finding : findings) {
        const auto isInside = [&](NodeId node) { return isToldInside(graph, devices, node); };
        finding.isToldInside =
            !finding.nodes.empty() && finding.code != "cpu-work" && std::ranges::all_of(finding.nodes, isInside);
    }
    return {summaryOf(devices), std::move(findings), marksFor(graph, *result), result};
}

Lens devicesRow()
{
    return {"devices", "Devices", "Show devices, transfers and host syncs", runDevicesLens, sameIn<>};
}

} // namespace fxlens
