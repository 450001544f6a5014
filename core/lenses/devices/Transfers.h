#pragma once

#include "core/lenses/devices/DeviceMap.h"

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

/// Whether the host must wait at `node` until an accelerator has finished its work.
[[nodiscard]] bool syncsAt(const Graph& graph, NodeId node, const Operator& op, const DeviceMap& devices);

} // namespace fxlens
