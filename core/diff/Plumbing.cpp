#include "core/diff/Plumbing.h"

#include "core/base/Text.h"
#include "core/graph/Items.h"
#include "core/graph/Nested.h"
#include "core/graph/NodeCopy.h"

#include <algorithm>

namespace fxlens {
namespace {

/// The result that a `getitem` picks from a call. None for other nodes, and for an index into a tensor.
Argument pickedBy(const Graph& graph, const Operators& operators, NodeId node)
{
    constexpr std::int64_t MostResults = 1 << 20;
    const auto [from, index] = pickOf(graph, node, operators[node]);
    if (index < 0 || index > MostResults || !contains(graph.target(from), "ops."))
        return {};
    return Argument::ofNode(from, static_cast<std::uint32_t>(index));
}

bool fetchesGraph(const Graph& graph, NodeId node)
{
    const Value* value = graph.output(node);
    return graph.op(node) == Op::GetAttr && !(value && value->isTensor()) && !graph.users(node).empty() &&
           std::ranges::all_of(graph.users(node), [&](NodeId user) { return isHigherOrder(graph, user); });
}

bool isPlumbing(const Graph& graph, const Operators& operators, NodeId node)
{
    return pickedBy(graph, operators, node).node().valid() || fetchesGraph(graph, node);
}

bool hasPlumbing(const Graph& graph)
{
    const Operators operators(graph);
    for (const NodeId node : graph.nodes()) {
        if (isPlumbing(graph, operators, node))
            return true;
    }
    return false;
}

bool namesItsResults(const Graph& graph)
{
    bool namesResults = graph.info.format == "pt2";
    for (const NodeId node : graph.nodes()) {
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
    const Operators operators(original);
    GraphBuilder builder;
    builder.info() = original.info;
    Column<NodeId, NodeId> copies(original.nodeCount());
    for (const NodeId node : original.nodes()) {
        if (isPlumbing(original, operators, node))
            continue;
        originals.add(node);
        copies[node] = copyNode(builder, original, node, original.name(node), original.op(node), original.target(node));
    }
    const auto redirect = [&](Argument argument) {
        const NodeId node = argument.node();
        if (copies[node].valid())
            return Argument::ofNode(copies[node], argument.output());
        const Argument picked = pickedBy(original, operators, node);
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
        std::vector<ValueId> results(original.outputs(node).begin(), original.outputs(node).end());
        if (results.empty() && contains(original.target(node), "ops.")) {
            results = describedItems(original, operators, node);
            results.resize(results.size() + !results.empty()); // an empty one at the end says that there may be more
        }
        for (const ValueId value : results)
            builder.addOutput(copy, builder.intern(value.valid() ? original.value(value) : Value()));
    }
    graph = builder.finish();
}

bool differInPlumbing(const Graph& a, const Graph& b)
{
    const bool inA = hasPlumbing(a);
    return inA != hasPlumbing(b) && namesItsResults(inA ? b : a);
}

} // namespace fxlens
