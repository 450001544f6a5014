#pragma once

#include "core/graph/Catalogue.h"
#include "core/graph/Document.h"

namespace fxlens {

/// The indices of the graphs that are nested in one, at any depth, are those after it and below this.
[[nodiscard]] std::size_t endOfNested(const Document& document, std::size_t index);

/// The indices of the graphs that are nested directly in one.
[[nodiscard]] std::vector<std::size_t> childrenOf(const Document& document, std::size_t index);
/// Whether a node calls one of PyTorch's operators that take graphs.
[[nodiscard]] bool isHigherOrder(const Graph& graph, NodeId node);

/// How an operator runs the graphs that it is given.
enum class Nesting : std::uint8_t {
    Once,     ///< The first, once, as if its nodes stood in the caller: a checkpoint, a `no_grad` region, a module.
    Repeated, ///< Likewise, but it is compiled on its own, to be shared by its callers.
    Branches, ///< One of them.
    InKernel, ///< On single numbers inside its own kernel, as flex attention does.
    Other,    ///< Any number of times, as a loop does, or in a way that is not known.
};
[[nodiscard]] Nesting nestingOf(const Graph& graph, NodeId node, const Operator& op);

/// Where a node comes from, once nested graphs have been put into its graph.
struct Origin {
    std::uint32_t offset =
        0; ///< From the index of the graph that has it now to that of the one that the file has it in.
    NodeId node;
    bool mayNotRun = false; ///< It is inside a branch.
};

/// What the `inline` pass did to one graph.
struct Inlining {
    /// One call of a nested graph.
    struct Region {
        NodeId caller;
        std::uint32_t offset = 0;       ///< As in an Origin.
        std::vector<Argument> operands; ///< What each placeholder stands for. None for a literal.
    };

    Column<NodeId, Origin> origins;
    Column<NodeId, NodeId> nodes; ///< Where each node of the file's graph is now.
    std::vector<Region> regions;  ///< By caller, at every depth.
};

[[nodiscard]] inline Origin originOf(const Graph& graph, NodeId node)
{
    return graph.info.inlining ? graph.info.inlining->origins[node] : Origin{0, node};
}
/// Whether the file has the node in this graph, and not in a nested one.
[[nodiscard]] inline bool isOwn(const Graph& graph, NodeId node)
{
    return originOf(graph, node).offset == 0;
}
/// The nested graphs that have been put before a call. Two for a `cond`, and none for most nodes.
[[nodiscard]] std::span<const Inlining::Region> regionsOf(const Graph& graph, NodeId caller);
/// Whether it is a call that the `inline` pass has left nothing to do but to hand values on.
[[nodiscard]] bool handsOn(const Graph& graph, NodeId node);

/// Finds the graphs that are nested in one, from the nodes that name them.
class NestedGraphs
{
public:
    NestedGraphs(const Document& document, std::size_t index);

    [[nodiscard]] bool empty() const { return m_children.empty(); }
    /// The graph that a `get_attr` or a call of a module stands for.
    [[nodiscard]] std::optional<std::size_t> namedBy(NodeId node) const;
    /// The graph that an argument of a call stands for: through a `get_attr`, or by its name.
    [[nodiscard]] std::optional<std::size_t> namedBy(NodeId call, Argument argument) const;
    /// The graphs that a call is given, in the order of its arguments.
    [[nodiscard]] std::vector<std::size_t> calledBy(NodeId node) const;

private:
    [[nodiscard]] std::optional<std::size_t> find(NodeId node, std::string_view name) const;

    const Graph& m_graph;
    std::size_t m_index;
    std::map<std::pair<std::size_t, std::string_view>, std::size_t> m_children; ///< By parent and name.
};

} // namespace fxlens
