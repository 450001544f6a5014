#include "core/torch/ops/Transfers.h"

#include "core/graph/Placement.h"

#include <algorithm>

namespace fxlens {
namespace {

/// A DTensor's annotation has its global shape, which says nothing certain about the shard that moves.
std::optional<std::int64_t> localBytes(const Value* value)
{
    const auto isShard = [](const std::string& text) {
        return dtensor::outlineOfPlacement(text).value_or(dtensor::Placement::shard(0)).isSharded();
    };
    if (!value || std::any_of(value->placements.begin(), value->placements.end(), isShard))
        return std::nullopt;
    return value->bytes();
}

} // namespace

Argument copiedArgument(const Call& call)
{
    const auto inputs = call.graph.inputs(call.node);
    if (call.graph.args(call.node).empty() && call.graph.kwargs(call.node).empty() && !inputs.empty()) // as in DOT
        return Argument::ofNode(call.op.has(Trait::CopiesInto) ? inputs.back() : inputs.front());
    if (call.op.has(Trait::CopiesInto))
        return call["src"];
    for (const char* name : {"data", "obj"}) {
        if (call.has(name))
            return call[name];
    }
    return call["self"];
}

std::optional<Transfer> transferAt(const Graph& graph, NodeId node, const Operator& op, const DeviceMap& devices)
{
    const bool reads = op.has(Trait::ReadsValues) && graph.inputs(node).size() == 1;
    if (!reads && !op.has(Trait::Converts) && !op.has(Trait::NamesDevice) && !op.has(Trait::CopiesInto))
        return std::nullopt;
    const NodeId source = reads ? firstOperand(graph, node) : copiedArgument(Call(graph, node, op)).node();
    if (!source.valid() || graph.target(source) == "prim::ListConstruct")
        return std::nullopt;
    const std::string_view from = devices.deviceOf(source);
    const std::string_view to = reads ? "cpu" : devices.deviceOf(node);
    if (to.empty() || from == to || (from.empty() && (reads || !devices.usesNonCpu())))
        return std::nullopt;
    return Transfer{node, source, std::string(from), std::string(to), localBytes(graph.output(source))};
}

} // namespace fxlens
