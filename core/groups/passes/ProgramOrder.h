#pragma once

#include "core/groups/passes/NodeFacts.h"

namespace fxlens::grouping {

using ItemId = Id<struct ItemTag>;

/// Numbers the strongly connected components so that each comes after those that it needs. Items that are in such
/// an order already keep it. Returns each item's number. Linear and iterative.
[[nodiscard]] Column<ItemId, std::uint32_t> rankComponents(const Rows<ItemId, ItemId>& needs);

/// The Body nodes, producers before users, and otherwise as in the file. The nodes of a cycle stay together.
[[nodiscard]] std::vector<NodeId> programOrder(const NodeFacts& facts);

} // namespace fxlens::grouping
