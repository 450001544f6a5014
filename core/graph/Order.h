#pragma once

#include "core/graph/Graph.h"

namespace fxlens {

enum class Follow : std::uint8_t { Inputs, InputsAndDependencies };

/// All nodes, each after those that it needs, except around cycles. A file that is in order stays as it is.
/// Linear and iterative.
[[nodiscard]] std::vector<NodeId> producersFirst(const Graph& graph, Follow follow);

} // namespace fxlens
