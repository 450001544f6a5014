#pragma once

#include "core/graph/Catalogue.h"

namespace fxlens {

/// What a `getitem` with a fixed number takes from a node: an item of a tuple, or a row of a tensor.
struct Pick {
    NodeId whole;            ///< Invalid for any other node,
    std::int64_t index = -1; ///< and then this is negative too. As written, so it may count from the end.

    explicit operator bool() const { return whole.valid(); }
};
[[nodiscard]] Pick pickOf(const Graph& graph, NodeId node, const Operator& op);

/// The `getitem` of each position that is picked from the front of a node's results. Of several, one that is described.
[[nodiscard]] std::map<std::uint32_t, NodeId> pickersOf(const Graph& graph, const Operators& operators, NodeId whole);

/// Printed FX describes the items of a tuple only where it picks them. These are their values, up to the last that is
/// described, and invalid for the others. Linear in the node's users: a position far beyond their number is left out.
[[nodiscard]] std::vector<ValueId> describedItems(const Graph& graph, const Operators& operators, NodeId whole);

} // namespace fxlens
