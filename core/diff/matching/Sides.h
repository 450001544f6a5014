#pragma once

#include "core/diff/Aspect.h"
#include "core/diff/matching/Profile.h"

#include <bitset>

namespace fxlens::matching {

/// Indices of the two graphs, and of the two ways along an edge.
constexpr std::size_t A = 0;
constexpr std::size_t B = 1;
constexpr std::size_t Up = 0;
constexpr std::size_t Down = 1;

/// A node of A and a node of B.
using Pair = std::array<NodeId, 2>;

/// `node` is on `side`.
[[nodiscard]] inline Pair pairOf(std::size_t side, NodeId node, NodeId other)
{
    return side == A ? Pair{node, other} : Pair{other, node};
}

class Aspects : public std::bitset<AspectCount>
{
public:
    void add(Aspect aspect, bool differs = true) { set(static_cast<std::size_t>(aspect), differs || has(aspect)); }
    [[nodiscard]] bool has(Aspect aspect) const { return test(static_cast<std::size_t>(aspect)); }
};

[[nodiscard]] inline bool areOfTwoRanks(const Graph& a, const Graph& b)
{
    return a.info.rank && b.info.rank && a.info.rank != b.info.rank;
}

/// One of the two graphs.
struct Side {
    const Graph& graph;
    Reading reading;
    Column<NodeId, Profile> profiles;
    Rows<NodeId, Argument> operands;
    /// Up are the inputs and dependencies, and Down those that have the node as one, in file order.
    std::array<Rows<NodeId, NodeId>, 2> neighbours;
    /// Equal for nodes that agree in the operator and in the features that the graphs mostly share.
    Column<NodeId, Hash> labels;

    [[nodiscard]] bool feeds(NodeId producer, NodeId user) const;
    /// One bit for each place that `producer` has among the operands. 0 if there are none, or very many.
    [[nodiscard]] std::size_t slotsOf(NodeId producer, NodeId user) const;
};

/// The two graphs, and all that can be said about a pair of nodes without matching others.
class Sides : public std::array<Side, 2>
{
public:
    /// O(n log n).
    Sides(const Graph& a, const Graph& b);

    [[nodiscard]] bool alike(Pair pair) const { return at(A).labels[pair[A]] == at(B).labels[pair[B]]; }
    /// Both graphs have the edge, and not in different places of one signature.
    [[nodiscard]] bool feedAlike(Pair producers, Pair users) const;
    /// All but Aspect::Input and Aspect::Order, and whatever numbers symbols have.
    [[nodiscard]] Aspects differences(Pair pair) const;
    /// A feature is shared if most nodes have kept it. One that a file lacks is not, nor one that changed throughout.
    [[nodiscard]] bool shares(Feature feature) const { return m_shared[feature]; }
    [[nodiscard]] bool differsInShared(Pair pair, Feature feature) const
    {
        return shares(feature) &&
               at(A).profiles[pair[A]].features[feature] != at(B).profiles[pair[B]].features[feature];
    }

private:
    void forgetMeaninglessNames();
    void label();
    void addResultDifferences(Pair pair, Aspects& aspects) const;

    std::bitset<FeatureCount> m_shared;
    bool m_comparesOperators = true;
};

} // namespace fxlens::matching
