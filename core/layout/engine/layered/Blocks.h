#pragma once

#include "core/layout/engine/layered/Layering.h"

namespace fxlens::layered {

using BlockId = Id<struct BlockTag>;
using JoinId = Id<struct JoinTag>;

/// Blocks from left to right.
using BlockOrder = std::vector<BlockId>;

/// A layering, or some of its vertices, with each unbranched chain merged into one vertical block.
struct Blocks {
    struct Block {
        std::uint32_t top = 0;
        std::uint32_t bottom = 0;
        bool longHaul = false;     ///< It holds a long-haul segment.
        bool fixedEntries = false; ///< It starts with a frame, so joins that arrive out of order really cross.
    };

    /// A hop between two blocks. Slots order the joins that meet at one block, and equal slots have no order.
    struct Join {
        BlockId upper;
        BlockId lower;
        std::int32_t upperSlot = 0;
        std::int32_t lowerSlot = 0;
    };

    Column<VertexId, BlockId> blockOf;    ///< None for vertices that were left out.
    Column<BlockId, Block> blocks;        ///< By first rank.
    Column<JoinId, Join> joins;           ///< By gap.
    Rows<BlockId, JoinId> above;          ///< By slot.
    Rows<BlockId, JoinId> below;          ///< By slot.
    std::vector<std::uint32_t> firstJoin; ///< For each gap, and one past the last.

    /// The joins in the gaps from `first` up to `last`.
    [[nodiscard]] std::span<const Join> joinsIn(std::uint32_t first, std::uint32_t last) const
    {
        return {joins.data() + firstJoin[first], joins.data() + firstJoin[last]};
    }
    [[nodiscard]] std::uint32_t rankCount() const { return static_cast<std::uint32_t>(firstJoin.size() - 1); }
};

/// Whether a long-haul segment merges with the boxes at its ends.
enum class LongHauls : std::uint8_t { Merge, StandAlone };

/// Merges the chains among the vertices that are not `leftOut`. O(V + E), apart from sorting slots.
[[nodiscard]] Blocks makeBlocks(const Layering& layering, const Column<VertexId, bool>& leftOut, LongHauls longHauls);

/// The number of crossings that `order` gives. O(E log V).
[[nodiscard]] std::int64_t countCrossings(const Blocks& blocks, const BlockOrder& order);

/// The place of each block in `order`.
[[nodiscard]] Column<BlockId, std::uint32_t> placesIn(const BlockOrder& order);

} // namespace fxlens::layered
