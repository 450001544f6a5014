#pragma once

#include "core/graph/Graph.h"

namespace fxlens::dynamo {

using TargetId = Id<struct TargetTag>;

/// What some nodes of a graph call.
struct CallTarget {
    std::string name;     ///< As `callableOf` gives it.
    std::string overload; ///< `torch.ops.aten.add.Tensor`, if the nodes call an overload.
    Op op = Op::CallFunction;
    std::size_t count = 0;
    NodeId first;
};

/// The distinct callables of a graph, whatever the settings. Linear.
struct CallTargets {
    explicit CallTargets(const Graph& graph);

    std::vector<NodeId> nodes; ///< The call nodes, in order.
    Column<TargetId, CallTarget> targets;
    Column<NodeId, TargetId> targetOf; ///< Invalid unless the node is a call.
    /// The functions outside torch that a capture shows being traced through, and that `allow_in_graph` could take.
    std::vector<CallTarget> functions;
    bool isCapture = false; ///< Every call node has its calls.
};

/// Whether a function's name has a class in it, going by the capital letter.
[[nodiscard]] bool isMethodName(std::string_view function);

} // namespace fxlens::dynamo

namespace fxlens {

/// The name by which an edit reaches what a node calls, such as `torch.Tensor.add` for the method `add`. An overload
/// gives its packet, since only that can be disallowed. Empty for other nodes, modules and operators of ONNX.
[[nodiscard]] std::string callableOf(const Graph& graph, NodeId node);

} // namespace fxlens
