#pragma once

#include "core/torch/dtensor/Mesh.h"

#include <algorithm>

namespace fxlens::dtensor {

[[nodiscard]] constexpr std::int64_t ceilDivide(std::int64_t size, std::int64_t parts)
{
    return size / parts + (size % parts != 0 ? 1 : 0);
}

/// What one of `parts` ranks gets when a shard cuts `size` indices. A strided shard first makes `splitFactor` blocks,
/// of which the last may be short, and the rank gets its piece of each. A plain shard has one block.
class Cut
{
public:
    /// `length` neighbouring indices from `start` on.
    struct Run {
        std::int64_t start = 0;
        std::int64_t length = 0;
    };

    Cut(std::int64_t size, const Placement& shard, std::int64_t parts, std::int64_t part = 0)
        : m_block(std::max<std::int64_t>(1, ceilDivide(size, shard.splitFactor)))
        , m_wholeBlocks(size / m_block)
        , m_piece(pieceOf(m_block, parts, part))
        , m_lastPiece(pieceOf(size % m_block, parts, part))
    {
    }

    [[nodiscard]] std::int64_t size() const { return m_wholeBlocks * m_piece.length + m_lastPiece.length; }

    /// Where the rank's element `index` was before the cut, and how many of its elements follow on from there.
    [[nodiscard]] Run source(std::int64_t index) const
    {
        const std::int64_t inWholeBlocks = m_wholeBlocks * m_piece.length;
        if (index >= inWholeBlocks)
            return {m_wholeBlocks * m_block + m_lastPiece.start + (index - inWholeBlocks), size() - index};
        if (m_piece.length == m_block)
            return {index, inWholeBlocks - index};
        const std::int64_t within = index % m_piece.length;
        return {index / m_piece.length * m_block + m_piece.start + within, m_piece.length - within};
    }

private:
    static Run pieceOf(std::int64_t size, std::int64_t parts, std::int64_t part)
    {
        const std::int64_t length = ceilDivide(size, parts);
        if (length == 0 || part > size / length)
            return {size, 0};
        return {part * length, std::min(length, size - part * length)};
    }

    std::int64_t m_block;
    std::int64_t m_wholeBlocks;
    Run m_piece;
    Run m_lastPiece;
};

} // namespace fxlens::dtensor
