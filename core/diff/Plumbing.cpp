#include "core/diff/Plumbing.h"

#include "core/base/Text.h"
#include "core/graph/NodeCopy.h"

#include <algorithm>

namespace fxlens {
namespace {

bool isHigherOrder(const Graph& graph, NodeId node)
{
    return contains(graph.target(node), "higher_order.");
}

/// The result that a `getitem` picks from a call. None for other nodes, and for an index into a tensor.
Argument pickedBy(const Graph& graph, NodeId node)
{
    constexpr std::int64_t MostResults = 1 << 20;
    const auto args = graph.args(node);
    const auto isGetitem = [&](NodeId one) { return graph.target(one).ends_with("operator.getitem"); };
    if (!isGetitem(node) || args.size() != 2 || !args[1].is(Argument::Kind::Integer))
        return {};
    const NodeId from = args[0].node();
    const std::int64_t index = args[1].integer();
    if (!from.valid() || !contains(graph.target(from), "ops.") || isGetitem(from) || index < 0 || index > MostResults)
        return {};
    return Argument::ofNode(from, static_cast<std::uint32_t>(index));
}

bool fetchesGraph(const Graph& graph, NodeId node)
{
    const Value* value = graph.output(node);
    return graph.op(node) == Op::GetAttr && !(value && value->isTensor()) && !graph.users(node).empty() &&
           std::ranges::all_of(graph.users(node), [&](NodeId user) { return isHigherOrder(graph, user); });
}

bool isPlumbing(const Graph& graph, NodeId node)
{
    return pickedBy(graph, node).node().valid() || fetchesGraph(graph, node);
}

bool doesWithout(const Graph& graph)
{
    bool namesResults = graph.info.format == "pt2";
    for (const NodeId node : graph.nodes()) {
        if (isPlumbing(graph, node))
            return false;
        // A graph file that was converted from a `.pt2` is known by these.
        namesResults = namesResults || isHigherOrder(graph, node);
        graph.forEachLeaf(node, [&](Argument argument) {
            const NodeId from = argument.node();
            namesResults = namesResults || (from.valid() && (argument.output() > 0 || graph.outputs(from).size() > 1));
        });
    }
    return namesResults;
}

} // namespace

WithoutPlumbing::WithoutPlumbing(const Graph& original)
{
    GraphBuilder builder;
    builder.info() = original.info;
    Column<NodeId, NodeId> copies(original.nodeCount());
    for (const NodeId node : original.nodes()) {
        if (isPlumbing(original, node))
            continue;
        originals.add(node);
        copies[node] = copyNode(builder, original, node, original.name(node), original.op(node), original.target(node));
    }
    const auto redirect = [&](Argument argument) {
        const NodeId node = argument.node();
        if (copies[node].valid())
            return Argument::ofNode(copies[node], argument.output());
        const Argument picked = pickedBy(original, node);
        return picked.node().valid() ? Argument::ofNode(copies[picked.node()], picked.output())
                                     : builder.makeString(Argument::Kind::Text, original.target(node));
    };
    for (const NodeId node : originals) {
        const NodeId copy = copies[node];
        builder.setArguments(copy, copyArguments(builder, original, original.args(node), redirect),
                             copyArguments(builder, original, original.kwargs(node), redirect));
        for (const NodeId input : original.inputs(node)) {
            if (const NodeId from = redirect(Argument::ofNode(input)).node(); from.valid())
                builder.addInput(copy, from);
        }
        for (const NodeId needed : original.dependencies(node)) {
            if (const NodeId from = redirect(Argument::ofNode(needed)).node(); from.valid())
                builder.addDependency(copy, from);
        }
        // Printed text describes a result only where it is picked. An empty one at the end says that there may be more.
        std::vector<Value> results;
        for (const ValueId value : original.outputs(node))
            results.push_back(original.value(value));
        for (const NodeId user : results.empty() ? original.users(node) : std::span<const NodeId>()) {
            const Argument picked = pickedBy(original, user);
            if (picked.node() != node || !original.output(user) || picked.output() > original.nodeCount())
                continue;
            results.resize(std::max<std::size_t>(results.size(), picked.output() + 2));
            results[picked.output()] = *original.output(user);
        }
        for (Value& value : results)
            builder.addOutput(copy, builder.intern(std::move(value)));
    }
    graph = builder.finish();
}

bool differInPlumbing(const Graph& a, const Graph& b)
{
    const auto hasAny = [](const Graph& graph) {
        for (const NodeId node : graph.nodes()) {
            if (isPlumbing(graph, node))
                return true;
        }
        return false;
    };
    return hasAny(a) ? doesWithout(b) : hasAny(b) && doesWithout(a);
}

} // namespace fxlens
