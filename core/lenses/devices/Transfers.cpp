#include "core/lenses/devices/Transfers.h"

#include <algorithm>

namespace fxlens {
namespace {

/// The node whose data a copy takes; invalid for other operators.
NodeId copiedNode(const Graph& graph, NodeId node, const Operator& op)
{
    if (op.has(Trait::CopiesInto))
        return graph.argument(node, "src", 1).node();
    return op.has(Trait::Converts) || op.has(Trait::NamesDevice) ? firstOperand(graph, node) : NodeId();
}

/// A DTensor's annotation has its global shape, which says nothing certain about the shard that moves.
std::optional<std::int64_t> localBytes(const Value* value)
{
    const auto isShard = [](const std::string& placement) { return placement != "R" && !placement.starts_with('P'); };
    if (!value || std::any_of(value->placements.begin(), value->placements.end(), isShard))
        return std::nullopt;
    return value->bytes();
}

/// Whichever overload it is, `non_blocking` is the first truth value among the positional arguments.
bool isNonBlocking(const Graph& graph, NodeId node)
{
    const auto args = graph.args(node);
    const auto flag = std::find_if(args.begin(), args.end(), [](Argument arg) { return arg.is(Argument::Kind::Bool); });
    const Argument value = graph.argument(node, "non_blocking", static_cast<std::size_t>(flag - args.begin()));
    return value.is(Argument::Kind::Bool) && value.boolean();
}

bool hasMaskOnAccelerator(const Graph& graph, Argument index, const DeviceMap& devices)
{
    if (const NodeId mask = index.node(); mask.valid()) {
        const Value* value = graph.output(mask, index.output());
        return value && (value->dtype == "bool" || value->dtype == "uint8") && devices.onAccelerator(mask);
    }
    const auto items = graph.items(index);
    return std::any_of(items.begin(), items.end(),
                       [&](Argument item) { return hasMaskOnAccelerator(graph, item, devices); });
}

/// Whether the host needs values from the device to learn the size of the result.
bool sizeDependsOnValues(const Graph& graph, NodeId node, const Operator& op, const DeviceMap& devices)
{
    if (op.has(Trait::Indexes))
        return !op.has(Trait::InPlace) && hasMaskOnAccelerator(graph, graph.argument(node, "indices", 1), devices);
    if (op.name == "where")
        return graph.args(node).size() == 1 && graph.kwargs(node).empty();
    if (op.name == "one_hot") {
        const Argument classes = graph.argument(node, "num_classes", 1);
        return classes.is(Argument::Kind::None) || (classes.is(Argument::Kind::Integer) && classes.integer() < 0);
    }
    if (op.name == "repeat_interleave") {
        const NodeId repeats = graph.argument(node, "repeats", graph.args(node).size() > 1 ? 1 : 0).node();
        return devices.onAccelerator(repeats) && graph.argument(node, "output_size").is(Argument::Kind::None);
    }
    return op.has(Trait::DynamicShape);
}

} // namespace

std::optional<Transfer> transferAt(const Graph& graph, NodeId node, const Operator& op, const DeviceMap& devices)
{
    const bool reads = op.has(Trait::ReadsValues) && graph.inputs(node).size() == 1;
    const NodeId source = reads ? firstOperand(graph, node) : copiedNode(graph, node, op);
    if (!source.valid())
        return std::nullopt;
    const std::string_view from = devices.deviceOf(source);
    const std::string_view to = reads ? "cpu" : devices.deviceOf(node);
    if (to.empty() || from == to || (from.empty() && (reads || !devices.usesNonCpu())))
        return std::nullopt;
    return Transfer{node, source, std::string(from), std::string(to), localBytes(graph.output(source))};
}

bool syncsAt(const Graph& graph, NodeId node, const Operator& op, const DeviceMap& devices)
{
    if (const NodeId source = copiedNode(graph, node, op); source.valid())
        return devices.onAccelerator(source) && devices.onCpu(node) && !isNonBlocking(graph, node);
    const auto inputs = graph.inputs(node);
    return std::any_of(inputs.begin(), inputs.end(), [&](NodeId input) { return devices.onAccelerator(input); }) &&
           (op.has(Trait::ReadsValues) || sizeDependsOnValues(graph, node, op, devices));
}

} // namespace fxlens
