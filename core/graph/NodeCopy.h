#pragma once

#include "core/graph/GraphBuilder.h"

#include <functional>

namespace fxlens {

/// Adds a node of `graph` to `builder` under `name`, with its module, parameter path and source, but without its
/// arguments, edges and results. `stack` saves finding the source again, if the builder has it.
NodeId copyNode(GraphBuilder& builder, const Graph& graph, NodeId node, std::string_view name, Op op,
                std::string_view target, StackId stack = {});

/// Arguments of `graph`, for a node of `builder`. `redirect` is called on each node among them, in their order.
[[nodiscard]] std::vector<Argument> copyArguments(GraphBuilder& builder, const Graph& graph,
                                                  std::span<const Argument> arguments,
                                                  const std::function<Argument(Argument)>& redirect);

} // namespace fxlens
