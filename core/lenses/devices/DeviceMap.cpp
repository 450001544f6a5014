#include "core/lenses/devices/DeviceMap.h"

#include "core/base/Text.h"

#include <algorithm>

namespace fxlens {

using compute::UnknownDevice;

NodeId firstOperand(const Graph& graph, NodeId node)
{
    if (!graph.args(node).empty())
        return graph.args(node).front().node();
    return graph.inputs(node).empty() ? NodeId() : graph.inputs(node).front();
}

DeviceMap::DeviceMap(const Graph& graph, const Operators& operators)
    : m_indices(graph.nodeCount(), UnknownDevice)
{
    const auto learn = [this](NodeId node, compute::Index device) {
        if (node.valid() && m_indices[node] == UnknownDevice)
            m_indices[node] = device;
    };
    for (const NodeId node : graph.nodes())
        m_indices[node] = printedDevice(graph, node);
    m_printed = !m_names.empty();

    for (const NodeId node : graph.nodes()) {
        const Operator& op = operators[node];
        const compute::Index named = namedDevice(graph, node, op);
        if (op.has(Trait::ChecksMetadata))
            learn(firstOperand(graph, node), named);
        else if (op.has(Trait::OwnedByTorch) && !op.has(Trait::NoTensorWork))
            learn(node, named);
    }
    if (m_names.empty())
        return;

    for (const NodeId node : graph.nodes()) {
        if (m_indices[node] == UnknownDevice)
            m_indices[node] = inheritedDevice(graph, node, operators[node]);
        // FX annotates the items of a tuple and not the call that returns it.
        const auto args = graph.args(node);
        if (operators[node].name == "getitem" && args.size() == 2 && args[1].is(Argument::Kind::Integer) &&
            args[1].integer() == 0 && args[0].node().valid() && isCall(graph.op(args[0].node())))
            learn(args[0].node(), m_indices[node]);
    }
}

/// A device without an index is the current one, which is the first unless the program chose another.
compute::Index DeviceMap::indexOf(std::string_view device)
{
    if (const auto known = m_indexBySpelling.find(device); known != m_indexBySpelling.end())
        return known->second;
    const std::string_view type = device.substr(0, device.find(':'));
    const std::string name =
        type == "cpu" || type == "meta" ? std::string(type) : concat(device, type == device ? ":0" : "");
    const auto [entry, isNew] = m_indexBySpelling.try_emplace(name, static_cast<compute::Index>(m_names.size()));
    if (isNew)
        m_names.push_back(name);
    m_indexBySpelling.emplace(device, entry->second);
    return entry->second;
}

compute::Index DeviceMap::printedDevice(const Graph& graph, NodeId node)
{
    compute::Index first = UnknownDevice;
    for (const ValueId output : graph.outputs(node)) {
        if (graph.value(output).device.empty())
            continue;
        const compute::Index device = indexOf(graph.value(output).device);
        first = first == UnknownDevice ? device : first;
    }
    return first;
}

compute::Index DeviceMap::namedDevice(const Graph& graph, NodeId node, const Operator& op)
{
    compute::Index named = UnknownDevice;
    const auto consider = [&](Argument argument, bool mayBeString) {
        if (argument.is(Argument::Kind::Device) ||
            (mayBeString && argument.is(Argument::Kind::String) && isDeviceName(graph.string(argument))))
            named = indexOf(graph.string(argument));
    };
    graph.forEachLeaf(node, [&](Argument leaf) { consider(leaf, op.has(Trait::Converts)); });

    const bool positional = op.has(Trait::NamesDevice) || op.name == "to";
    const Argument device = graph.argument(node, "device", positional ? 1 : SIZE_MAX);
    consider(device, true);
    if (op.has(Trait::OwnedByTorch) && device.is(Argument::Kind::Integer))
        return indexOf(concat(op.has(Trait::NamesDevice) ? op.name : "cuda", ":", std::to_string(device.integer())));
    return named == UnknownDevice && op.has(Trait::NamesDevice) ? indexOf(op.name) : named;
}

compute::Index DeviceMap::inheritedDevice(const Graph& graph, NodeId node, const Operator& op) const
{
    const Value* output = graph.output(node);
    const bool givesTensor =
        output ? output->isTensor() : op.has(Trait::Pointwise) || op.has(Trait::Reduction) || op.has(Trait::CopiesInto);
    const auto inputs = graph.inputs(node);
    if (!op.has(Trait::OwnedByTorch) || !givesTensor || op.has(Trait::NoTensorWork) || inputs.empty() ||
        graph.argument(node, "device").is(Argument::Kind::Node))
        return UnknownDevice;
    if (op.has(Trait::Converts)) // a second tensor gives the device, as in `x.to(y)`
        return m_indices[inputs.back()];
    if (op.has(Trait::InPlace) || op.has(Trait::View) || op.has(Trait::CopiesInto) || inputs.size() == 1)
        return m_indices[inputs.front()];
    if (std::all_of(inputs.begin(), inputs.end(), [this](NodeId input) { return onCpu(input); }))
        return m_indices[inputs.front()];
    // Beside a tensor on an accelerator, PyTorch allows only scalars and indices on the CPU.
    const auto found =
        std::find_if(inputs.begin(), inputs.end(), [this](NodeId input) { return onAccelerator(input); });
    return found == inputs.end() ? UnknownDevice : m_indices[*found];
}

std::string_view DeviceMap::deviceOf(NodeId node) const
{
    return !node.valid() || m_indices[node] == UnknownDevice ? std::string_view() : m_names[m_indices[node]];
}

bool DeviceMap::onAccelerator(NodeId node) const
{
    const std::string_view device = deviceOf(node);
    return !device.empty() && device != "cpu" && device != "meta";
}

bool DeviceMap::usesNonCpu() const
{
    return std::any_of(m_names.begin(), m_names.end(), [](const std::string& name) { return name != "cpu"; });
}

} // namespace fxlens
