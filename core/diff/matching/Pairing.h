#pragma once

#include "core/diff/matching/Sides.h"

namespace fxlens::matching {

/// How unlikely a matching is. Adding or removing one node costs `Edit`.
struct Cost {
    static constexpr std::int64_t Edit = 100;

    std::int64_t edits = 0; ///< For what would be reported.
    std::int64_t cues = 0;  ///< For modules, sources and places in the file that disagree.

    [[nodiscard]] std::int64_t total() const { return edits + cues; }
    auto operator<=>(const Cost&) const = default;
};

/// What it costs that two nodes stand for each other, whatever their neighbours do.
[[nodiscard]] Cost ownCost(const Sides& sides, Pair pair);

/// A matching in the making. A node without a partner is *free*.
class Pairing
{
public:
    explicit Pairing(const Sides& sides);

    [[nodiscard]] const Sides& sides() const { return *m_sides; }
    [[nodiscard]] const Column<NodeId, NodeId>& partners(std::size_t side) const { return m_partners[side]; }
    /// Invalid if the node is free, or is past either end of its graph.
    [[nodiscard]] NodeId partner(std::size_t side, NodeId node) const
    {
        return node.index < m_partners[side].size() ? m_partners[side][node] : NodeId();
    }
    [[nodiscard]] bool isFree(std::size_t side, NodeId node) const { return !m_partners[side][node].valid(); }
    /// Both nodes exist, and both are free.
    [[nodiscard]] bool isOpen(Pair pair) const;
    /// For how many of the two places beside `pair` in the files the nodes there are partners.
    [[nodiscard]] int neighboursInFile(Pair pair) const;

    /// Frees any partners that the two had.
    void link(Pair pair);
    void unlink(std::size_t side, NodeId node);

    /// How many inputs of two partners come from elsewhere, and not merely through free nodes.
    [[nodiscard]] std::size_t rewiredInputs(Pair pair) const;
    /// The share of one node of A in the cost. Linear in its inputs.
    [[nodiscard]] Cost costOf(NodeId a) const;
    [[nodiscard]] Cost cost() const;

    /// `costOf` looks this far back in the file for a node that has a partner.
    static constexpr std::uint32_t Lookback = 3;

private:
    [[nodiscard]] bool isSameOperand(Argument a, Argument b) const;
    [[nodiscard]] std::size_t lostInputs(std::size_t side, Pair pair) const;
    [[nodiscard]] bool gatherOrigins(std::size_t side, NodeId node) const;
    [[nodiscard]] bool isOrigin(NodeId node) const;

    const Sides* m_sides;
    std::array<Column<NodeId, NodeId>, 2> m_partners;
    mutable std::vector<NodeId> m_walk;
};

} // namespace fxlens::matching
