#include "core/torch/ops/DeviceMap.h"

#include "core/base/Text.h"
#include "core/graph/Call.h"
#include "core/graph/Items.h"
#include "core/graph/Nested.h"

#include <algorithm>
#include <set>

namespace fxlens {

using compute::UnknownDevice;

namespace {

/// Whether `device` is `cuda:1` or the like, where `type` is `cuda`.
bool isIndexedForm(std::string_view device, std::string_view type)
{
    return consume(device, type) && device.starts_with(':');
}

/// TorchScript has a node for each number, flag and device that an operator takes.
bool isLiteral(const Graph& graph, NodeId node)
{
    const Value* value = graph.output(node);
    return graph.target(node) == "prim::Constant" && !(value && value->isTensor());
}

} // namespace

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
        if (op.has(Trait::ChecksMetadata)) {
            learn(firstOperand(graph, node), named);
        } else if (op.has(Trait::OwnedByTorch) && !op.has(Trait::NoTensorWork) && named != UnknownDevice) {
            learn(node, named);
            if (isIndexedForm(m_names[m_indices[node]], m_names[named]))
                m_current.emplace(named, m_indices[node]);
        }
    }
    if (m_names.empty())
        return;

    for (const NodeId node : graph.nodes()) {
        if (m_indices[node] == UnknownDevice)
            m_indices[node] = inheritedDevice(graph, node, operators[node]);
        // FX annotates the items of a tuple and not the call that returns it.
        if (const Pick pick = pickOf(graph, node, operators[node]); pick.index == 0 && isCall(graph.op(pick.whole)))
            learn(pick.whole, m_indices[node]);
    }
    placeCurrentDevices(graph, operators);
}

compute::Index DeviceMap::indexOf(std::string_view device)
{
    const std::string_view type = device.substr(0, device.find(':'));
    const std::string_view name = type == "cpu" || type == "meta" ? type : device;
    if (const auto known = m_indexByName.find(name); known != m_indexByName.end())
        return known->second;
    m_names.emplace_back(name);
    return m_indexByName.emplace(name, static_cast<compute::Index>(m_names.size() - 1)).first->second;
}

void DeviceMap::placeCurrentDevices(const Graph& graph, const Operators& operators)
{
    const auto isBare = [&](compute::Index device) {
        return device != UnknownDevice && !contains(m_names[device], ":") && m_names[device] != "cpu" &&
               m_names[device] != "meta";
    };
    if (std::ranges::none_of(m_indexByName, [&](const auto& entry) { return isBare(entry.second); }))
        return;

    // PyTorch computes only with tensors of one GPU. A copy suggests the opposite.
    std::set<compute::Index> copiedFrom;
    for (const NodeId node : graph.nodes()) {
        const Operator& op = operators[node];
        const auto inputs = graph.inputs(node);
        const auto bare = std::ranges::find_if(inputs, [&](NodeId input) { return isBare(m_indices[input]); });
        if (bare == inputs.end() || !op.has(Trait::OwnedByTorch))
            continue;
        const auto hasIndex = [&](NodeId other) { return isIndexedForm(deviceOf(other), deviceOf(*bare)); };
        if (op.has(Trait::Converts) || op.has(Trait::NamesDevice) || op.has(Trait::CopiesInto)) {
            if (hasIndex(node))
                copiedFrom.insert(m_indices[*bare]);
        } else if (const auto other = std::ranges::find_if(inputs, hasIndex); other != inputs.end()) {
            m_current.emplace(m_indices[*bare], m_indices[*other]);
        }
    }

    std::vector<std::string> names = m_names;
    for (compute::Index device = 0; device < names.size(); ++device) {
        if (!isBare(device))
            continue;
        const std::string first = m_names[device] + ":0";
        // The names that start with `TYPE:` lie between these two.
        const auto begin = m_indexByName.lower_bound(m_names[device] + ":");
        const auto count = std::distance(begin, m_indexByName.lower_bound(m_names[device] + ";"));
        if (const auto known = m_current.find(device); known != m_current.end())
            names[device] = m_names[known->second];
        else if (count == 0)
            names[device] = first;
        else if (count == 1 && (begin->first == first || !copiedFrom.contains(device)))
            names[device] = begin->first;
    }
    m_names.clear();
    m_indexByName.clear();
    std::vector<compute::Index> placed(names.size());
    std::ranges::transform(names, placed.begin(), [&](const std::string& name) { return indexOf(name); });
    for (compute::Index& device : m_indices)
        device = device == UnknownDevice ? device : placed[device];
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
    graph.forEachLeaf(node, [&](Argument leaf) {
        const bool isConstant = leaf.node().valid() && isLiteral(graph, leaf.node());
        consider(isConstant ? graph.argument(leaf.node(), "value") : leaf, op.has(Trait::Converts));
    });
    if (op.name == "type") { // `x.type(torch.cuda.FloatTensor)`, or the same name as a string
        const std::string_view name = Call(graph, node, op).text("dtype");
        if (name.starts_with("torch.") && name.ends_with("Tensor"))
            return indexOf(name.starts_with("torch.cuda.") ? "cuda" : "cpu");
    }

    static const Operator cuda = lookUpOperator(Op::CallMethod, "cuda"); // `xpu` and the others take what it takes
    const Argument device = op.has(Trait::NamesDevice) || op.name == "to"
                                ? Call(graph, node, op.name == "to" ? op : cuda)["device"]
                                : graph.argument(node, "device");
    consider(device, true);
    if (op.has(Trait::OwnedByTorch) && device.is(Argument::Kind::Integer))
        return indexOf(concat(op.has(Trait::NamesDevice) ? op.name : "cuda", ":", std::to_string(device.integer())));
    return named == UnknownDevice && op.has(Trait::NamesDevice) ? indexOf(op.name) : named;
}

compute::Index DeviceMap::inheritedDevice(const Graph& graph, NodeId node, const Operator& op) const
{
    if (const NodeId source = firstOperand(graph, node); source.valid() && graph.info.inlining) {
        const Pick pick = pickOf(graph, node, op);
        const bool picks = pick && handsOn(graph, source);
        const NodeId passed = picks ? graph.argument(source, {}, pick.index).node() : source;
        if (picks || (handsOn(graph, node) && op.has(Trait::View)))
            return passed.valid() ? m_indices[passed] : UnknownDevice;
    }
    const Value* output = graph.output(node);
    const bool givesTensor = output ? output->isTensor()
                                    : op.has(Trait::Pointwise) || op.has(Trait::Reduction) ||
                                          op.has(Trait::CopiesInto) || op.has(Trait::Converts);
    if (!op.has(Trait::OwnedByTorch) || !givesTensor || op.has(Trait::NoTensorWork) ||
        graph.argument(node, "device").is(Argument::Kind::Node))
        return UnknownDevice;
    std::vector<NodeId> inputs(graph.inputs(node).begin(), graph.inputs(node).end());
    std::erase_if(inputs, [&](NodeId input) { return isLiteral(graph, input); });
    if (inputs.empty() || (op.has(Trait::Converts) && !firstOperand(graph, node).valid()))
        return UnknownDevice;
    if (op.has(Trait::Converts)) // a second tensor gives the device, as in `x.to(y)`
        return m_indices[op.name == "new_tensor" ? inputs.front() : inputs.back()];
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
