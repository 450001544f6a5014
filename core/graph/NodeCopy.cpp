#include "core/graph/NodeCopy.h"

namespace fxlens {

NodeId copyNode(GraphBuilder& builder, const Graph& graph, NodeId node, std::string_view name, Op op,
                std::string_view target, StackId stack)
{
    const NodeId copy = builder.addNode(name, op, target, graph.line(node));
    if (!graph.module(node).empty())
        builder.setModule(copy, graph.module(node));
    if (!graph.parameter(node).empty())
        builder.setParameter(copy, graph.parameter(node));
    if (!stack.valid())
        stack = builder.intern(std::vector<Frame>(graph.stack(node).begin(), graph.stack(node).end()));
    builder.setStack(copy, stack);
    return copy;
}

// Recurses over the nesting of brackets, which readers bound.
std::vector<Argument> copyArguments(GraphBuilder& builder, const Graph& graph, std::span<const Argument> arguments,
                                    const std::function<Argument(Argument)>& redirect)
{
    std::vector<Argument> copies(arguments.begin(), arguments.end());
    for (Argument& argument : copies) {
        if (argument.hasItems())
            argument =
                builder.makeItems(argument.kind(), copyArguments(builder, graph, graph.items(argument), redirect));
        else if (argument.hasString())
            argument = builder.makeString(argument.kind(), graph.string(argument));
        else if (argument.node().valid())
            argument = redirect(argument);
    }
    return copies;
}

} // namespace fxlens
