#pragma once

#include "core/graph/Call.h"
#include "core/torch/ops/DeviceMap.h"

namespace fxlens {

/// Data that a node moves from one device to another. Reading a scalar counts.
struct Transfer {
    NodeId node;
    NodeId source;
    std::string from; ///< Empty if unknown, and then there may be nothing to move.
    std::string to;
    std::optional<std::int64_t> bytes; ///< The size of the source.
};

/// The transfer that `node` makes, if any.
[[nodiscard]] std::optional<Transfer> transferAt(const Graph& graph, NodeId node, const Operator& op,
                                                 const DeviceMap& devices);

/// The data that a conversion or a copy takes.
[[nodiscard]] Argument copiedArgument(const Call& call);

} // namespace fxlens
