#include "core/lenses/memory/Model.h"

#include "core/lenses/report/OrNull.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace fxlens {
namespace {

/// Counts are written as integers as far as those reach.
Json countJson(std::optional<double> count)
{
    return count && *count < 0x1p63 ? Json(std::llround(*count)) : orNull(count);
}

Json symbolsJson(std::span<const Symbol> symbols)
{
    Json::object_t byName; // appended to directly, because operator[] searches all keys so far
    for (const Symbol& symbol : symbols) {
        byName.emplace_back(
            symbol.name,
            Json{{"min", symbol.minimum}, {"max", orNull(symbol.maximum)}, {"value", orNull(symbol.value)}});
    }
    return byName;
}

} // namespace

std::string_view storageKindName(StorageKind kind)
{
    constexpr std::array<std::string_view, StorageKindCount> Names{"parameters", "inputs", "activations", "saved",
                                                                   "gradients"};
    return Names[static_cast<std::size_t>(kind)];
}

Column<NodeId, BytesByKind> MemoryResult::timeline(std::optional<std::size_t> device) const
{
    if (!peakBytes)
        return {};
    Column<NodeId, BytesByKind> live(costs.size() + 1);
    for (const memory::Model::Block& block : model->blocks) {
        if (sizes[block.slot] < 0 || (device && model->slots[block.slot].device != *device))
            continue;
        live[NodeId(block.birth)][static_cast<std::size_t>(block.kind)] += sizes[block.slot];
        live[NodeId(block.end + 1)][static_cast<std::size_t>(block.kind)] -= sizes[block.slot];
    }
    live.pop_back();
    BytesByKind before{};
    for (BytesByKind& bytes : live) {
        std::ranges::transform(bytes, before, bytes.begin(), std::plus());
        before = bytes;
    }
    return live;
}

std::vector<Storage> MemoryResult::aliveAt(NodeId node) const
{
    if (!model)
        return {};
    std::vector<Storage> alive;
    for (const memory::Model::Block& block : model->blocks) {
        if (block.birth <= node.index && node.index <= block.end) {
            alive.push_back({block.node, NodeId(block.end), block.kind, model->slots[block.slot].device,
                             sizes[block.slot] < 0 ? std::nullopt : std::optional(sizes[block.slot])});
        }
    }
    std::ranges::stable_sort(alive, std::greater(), &Storage::bytes);
    return alive;
}

NodeId MemoryResult::ownerOf(NodeId node) const
{
    return model ? model->nodes[node].owner : NodeId();
}

void MemoryResult::writeJson(const Graph& graph, Json& object) const
{
    object["peak_bytes"] = orNull(peakBytes);
    object["peak_node"] = peakBytes ? Json(graph.name(peakNode)) : Json();
    object["flops"] = countJson(flops);
    object["complete"] = complete;
    Json::object_t byDevice;
    for (const DeviceMemory& device : devices)
        byDevice.emplace_back(device.name.empty() ? "unknown" : device.name, orNull(device.peakBytes));
    object["by_device"] = std::move(byDevice);
    Json& byKind = object["by_kind"];
    for (std::size_t kind = 0; peakBytes && kind < StorageKindCount; ++kind)
        byKind[std::string(storageKindName(static_cast<StorageKind>(kind)))] = atPeak[kind];
    object["bytes_moved"] = countJson(bytesMoved);
    object["unknown_sizes"] = unknownSizes;
    object["unknown_flops"] = model ? Json(unknownFlops) : Json();
    object["symbols"] = symbolsJson(symbols);
    object["gpu"] = gpu ? Json(gpu->name) : Json();
    object["gpu_bytes"] = orNull(gpuBytes);
    object["fits"] = fit == Fit::Unknown ? Json() : Json(fit == Fit::Fits);
    object["bound"] = bound == Bound::None ? Json() : Json(bound == Bound::Compute ? "compute" : "memory");
    object["min_seconds"] = orNull(seconds);
    object["left_out"] = leftOut;

    Json::object_t allocations;
    Json::object_t shares;
    for (std::size_t at = 0; model && at < model->blocks.size(); ++at) {
        const memory::Model::Block& block = model->blocks[at];
        if (at == 0 || model->blocks[at - 1].node != block.node)
            allocations.emplace_back(graph.name(block.node), Json::array());
        allocations.back().second.push_back(sizes[block.slot] < 0 ? Json() : Json(sizes[block.slot]));
    }
    for (const NodeId node : costs.ids()) {
        if (const NodeId owner = ownerOf(node); owner.valid() && owner != node)
            shares.emplace_back(graph.name(node), graph.name(owner));
    }
    object["allocations"] = std::move(allocations);
    object["shares_storage"] = std::move(shares);
}

} // namespace fxlens
