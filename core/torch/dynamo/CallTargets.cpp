#include "core/torch/dynamo/CallTargets.h"

#include "core/torch/dynamo/PythonNames.h"

namespace fxlens {
namespace dynamo {
namespace {

/// With the overload, if there is one.
std::string pythonName(const Graph& graph, NodeId node)
{
    const std::string_view target = graph.target(node);
    std::string name;
    if (graph.op(node) == Op::CallMethod)
        name = concat("torch.Tensor.", target);
    else if (graph.op(node) != Op::CallFunction || graph.info.format == "onnx")
        return {};
    else if (const std::size_t colons = target.find("::"); colons != std::string_view::npos)
        name = concat("torch.ops.", target.substr(0, colons), ".", target.substr(colons + 2));
    else if (target.starts_with("aten.") || target.starts_with("prims."))
        name = concat("torch.ops.", target);
    else if (contains(target, ".") || graph.info.format != "dot")
        name = target;
    return isDottedName(name) ? name : "";
}

std::vector<CallTarget> tracedFunctions(const Graph& graph, std::span<const NodeId> nodes)
{
    std::map<std::string_view, CallTarget> byName;
    std::span<const CallFrame> before;
    for (const NodeId node : nodes) {
        const std::span<const CallFrame> calls = graph.calls(node);
        for (std::size_t depth = 1; depth < calls.size(); ++depth) {
            const std::string& name = calls[depth].function;
            const bool goesOn = depth < before.size() && before[depth].id == calls[depth].id;
            if (!goesOn && packageOf(name) != "torch" && isDottedName(name) && !isMethodName(name))
                ++byName.try_emplace(name, CallTarget{.name = name, .first = node}).first->second.count;
        }
        before = calls;
    }
    std::vector<CallTarget> functions;
    for (auto& entry : byName)
        functions.push_back(std::move(entry.second));
    return functions;
}

} // namespace

CallTargets::CallTargets(const Graph& graph)
    : targetOf(graph.nodeCount())
{
    constexpr std::size_t CallKinds = 3;
    std::vector<TargetId> known((graph.stringCount() + 1) * CallKinds);
    isCapture = true;
    for (const NodeId node : graph.nodes()) {
        const Op op = graph.op(node);
        if (!isCall(op))
            continue;
        const std::size_t text = std::min<std::size_t>(graph.targetId(node).index, graph.stringCount());
        // Modules have no callable that an edit could name, so one entry serves them all.
        TargetId& id = known[op == Op::CallModule ? 0 : text * CallKinds + (op == Op::CallMethod ? 1 : 2)];
        if (!id.valid()) {
            const std::string name = pythonName(graph, node);
            id = targets.add({callableOf(graph, node), packetOf(name).empty() ? "" : name, op, 0, node});
        }
        ++targets[id].count;
        targetOf[node] = id;
        nodes.push_back(node);
        isCapture = isCapture && !graph.calls(node).empty();
    }
    if (isCapture)
        functions = tracedFunctions(graph, nodes);
}

bool isMethodName(std::string_view function)
{
    const std::string_view owner = afterLast(ownerOf(function), '.');
    const std::size_t letter = owner.find_first_not_of('_');
    return contains(ownerOf(function), ".") && letter != std::string_view::npos && owner[letter] >= 'A' &&
           owner[letter] <= 'Z';
}

} // namespace dynamo

std::string callableOf(const Graph& graph, NodeId node)
{
    const std::string name = dynamo::pythonName(graph, node);
    return dynamo::packetOf(name).empty() ? name : std::string(dynamo::packetOf(name));
}

} // namespace fxlens
