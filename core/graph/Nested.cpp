#include "core/graph/Nested.h"

#include "core/base/Text.h"

#include <algorithm>

namespace fxlens {

std::size_t endOfNested(const Document& document, std::size_t index)
{
    std::size_t end = index + 1;
    while (end < document.graphs.size() && document.graphs[end].info.parent >= index)
        ++end;
    return end;
}

std::vector<std::size_t> childrenOf(const Document& document, std::size_t index)
{
    std::vector<std::size_t> children;
    for (std::size_t other = index + 1, end = endOfNested(document, index); other < end; ++other) {
        if (document.graphs[other].info.parent == index)
            children.push_back(other);
    }
    return children;
}

bool isHigherOrder(const Graph& graph, NodeId node)
{
    return contains(graph.target(node), "higher_order.");
}

Nesting nestingOf(const Graph& graph, NodeId node, const Operator& op)
{
    constexpr std::string_view Once[] = {"tag_activation_checkpoint", "autograd_function_apply", "control_deps",
                                         "hints_wrapper", "strict_mode"};
    if (graph.op(node) == Op::CallModule || op.name.starts_with("wrap") || std::ranges::count(Once, op.name) > 0)
        return Nesting::Once;
    if (op.name == "invoke_subgraph")
        return Nesting::Repeated;
    if (op.name == "cond")
        return Nesting::Branches;
    return op.name.starts_with("flex_attention") ? Nesting::InKernel : Nesting::Other;
}

std::span<const Inlining::Region> regionsOf(const Graph& graph, NodeId caller)
{
    if (!graph.info.inlining)
        return {};
    const auto& all = graph.info.inlining->regions;
    const auto first = std::ranges::lower_bound(all, caller, {}, &Inlining::Region::caller);
    return {first, std::ranges::upper_bound(first, all.end(), caller, {}, &Inlining::Region::caller)};
}

bool handsOn(const Graph& graph, NodeId node)
{
    return graph.info.inlining && graph.target(node).starts_with("inline.");
}

NestedGraphs::NestedGraphs(const Document& document, std::size_t index)
    : m_graph(document.graphs[index])
    , m_index(index)
{
    for (std::size_t other = index + 1, end = endOfNested(document, index); other < end; ++other) {
        const GraphInfo& info = document.graphs[other].info;
        m_children.try_emplace({*info.parent, afterLast(info.name, '.')}, other);
    }
}

std::optional<std::size_t> NestedGraphs::find(NodeId node, std::string_view name) const
{
    const auto child = m_children.find({m_index + originOf(m_graph, node).offset, afterLast(name, '.')});
    return child == m_children.end() ? std::nullopt : std::optional(child->second);
}

std::optional<std::size_t> NestedGraphs::namedBy(NodeId node) const
{
    const Op op = m_graph.op(node);
    return op == Op::GetAttr || op == Op::CallModule ? find(node, m_graph.target(node)) : std::nullopt;
}

std::optional<std::size_t> NestedGraphs::namedBy(NodeId call, Argument argument) const
{
    if (const NodeId node = argument.node(); node.valid())
        return m_graph.op(node) == Op::GetAttr ? namedBy(node) : std::nullopt;
    return argument.is(Argument::Kind::Text) ? find(call, m_graph.string(argument)) : std::nullopt;
}

std::vector<std::size_t> NestedGraphs::calledBy(NodeId node) const
{
    std::vector<std::size_t> graphs;
    if (empty() || !isCall(m_graph.op(node)))
        return graphs;
    if (const auto module = namedBy(node))
        return {*module};
    m_graph.forEachLeaf(node, [&](Argument leaf) {
        if (const auto graph = namedBy(node, leaf))
            graphs.push_back(*graph);
    });
    return graphs;
}

} // namespace fxlens
