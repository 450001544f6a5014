#include "core/base/Error.h"
#include "core/diff/matching/Passes.h"

#include <algorithm>

namespace fxlens::matching {
namespace {

constexpr std::size_t Rounds = 4;
/// The most neighbours of one node that are tried as partners, and the most nodes whose cost one move may alter.
constexpr std::size_t MostNeighbours = 8;
constexpr std::size_t MostAffected = 48;
/// The work that is allowed, in inputs looked at.
constexpr std::size_t LeastWork = 1'000'000;
constexpr std::size_t WorkPerNode = 16;

template <typename T>
void addOnce(std::vector<T>& items, T item)
{
    if (std::find(items.begin(), items.end(), item) == items.end())
        items.push_back(item);
}

class Refinement
{
public:
    explicit Refinement(Pairing& pairing)
        : m_pairing(pairing)
        , m_sides(pairing.sides())
        , m_workLeft(static_cast<std::int64_t>(LeastWork + WorkPerNode * m_sides[A].graph.nodeCount()))
    {
    }

    /// False if it found nothing better.
    bool improveAll(const std::stop_token& stop)
    {
        bool improved = false;
        for (const std::size_t side : {A, B}) {
            for (const NodeId node : m_sides[side].graph.nodes()) {
                if (m_workLeft <= 0 || !isSuspect(side, node))
                    continue;
                throwIfStopped(stop);
                improved = improve(side, node) || improved;
            }
        }
        return improved;
    }

private:
    /// The two nodes of a pair become partners. If either is invalid, the other becomes free.
    struct Move {
        Pair pair;
        bool swaps = false; ///< Their former partners get each other.
    };

    /// A node whose shape changed along with all the others is above suspicion.
    [[nodiscard]] bool isSuspect(std::size_t side, NodeId node) const
    {
        if (m_pairing.isFree(side, node))
            return true;
        const Pair pair{node, m_pairing.partner(side, node)};
        return side == A && (!m_sides.alike(pair) || m_sides.differences(pair).has(Aspect::Operator) ||
                             m_pairing.rewiredInputs(pair) > 0);
    }

    bool improve(std::size_t side, NodeId node)
    {
        std::vector<Pair> pairs;
        for (const NodeId other : candidatesFor(side, node))
            pairs.push_back(pairOf(side, node, other));
        if (const NodeId partner = m_pairing.partner(side, node); partner.valid()) {
            pairs.push_back({node, NodeId()});
            addInputMoves({node, partner}, pairs);
        }
        Move best;
        std::int64_t bestGain = 0;
        for (const Pair pair : pairs) {
            const Pair former = formerPartners(pair);
            for (const bool swaps : {false, true}) {
                if (swaps && !(former[A].valid() && former[B].valid()))
                    continue;
                if (const std::int64_t gain = gainOf({pair, swaps}); gain > bestGain) {
                    bestGain = gain;
                    best = {pair, swaps};
                }
            }
        }
        if (bestGain > 0)
            apply(best);
        return bestGain > 0;
    }

    /// A node looks rewired if its inputs have the wrong partners.
    void addInputMoves(Pair pair, std::vector<Pair>& pairs) const
    {
        const auto inA = m_sides[A].operands[pair[A]];
        const auto inB = m_sides[B].operands[pair[B]];
        const std::size_t before = pairs.size();
        for (std::size_t slot = 0; slot < std::min(inA.size(), inB.size()); ++slot) {
            if (m_pairing.partner(A, inA[slot].node()) != inB[slot].node() && pairs.size() < before + MostNeighbours)
                pairs.push_back({inA[slot].node(), inB[slot].node()});
        }
    }

    [[nodiscard]] std::span<const NodeId> fewNeighbours(std::size_t side, NodeId node, std::size_t way) const
    {
        const auto neighbours = m_sides[side].neighbours[way][node];
        return neighbours.first(std::min(neighbours.size(), MostNeighbours));
    }

    /// The nodes of the other graph that lie where `node` does, by wiring or in the file.
    [[nodiscard]] std::vector<NodeId> candidatesFor(std::size_t side, NodeId node) const
    {
        const std::size_t other = 1 - side;
        std::vector<NodeId> candidates;
        const auto addBeside = [&](NodeId anchor, std::size_t way) {
            for (const NodeId near : fewNeighbours(other, anchor, way)) {
                addOnce(candidates, near);
                for (const NodeId far : fewNeighbours(other, near, way)) {
                    if ((m_pairing.isFree(other, near) || m_pairing.isFree(other, far)) &&
                        candidates.size() < MostAffected)
                        addOnce(candidates, far);
                }
            }
        };
        for (const std::size_t way : {Up, Down}) {
            for (const NodeId neighbour : fewNeighbours(side, node, way)) {
                if (const NodeId anchor = m_pairing.partner(side, neighbour); anchor.valid()) {
                    addOnce(candidates, anchor);
                    addBeside(anchor, 1 - way);
                }
            }
        }
        for (const std::uint32_t step : {1U, 2U, -1U, -2U}) {
            const NodeId anchor = m_pairing.partner(side, NodeId(node.index + step));
            for (const std::uint32_t slack : {0U, 1U, -1U}) {
                const NodeId candidate(anchor.index - step + slack);
                if (anchor.valid() && candidate.index < m_sides[other].graph.nodeCount())
                    addOnce(candidates, candidate);
            }
        }
        std::erase(candidates, m_pairing.partner(side, node));
        return candidates;
    }

    /// The node of A that the pair's node of B has as a partner, and the other way round.
    [[nodiscard]] Pair formerPartners(Pair pair) const
    {
        return {m_pairing.partner(B, pair[B]), m_pairing.partner(A, pair[A])};
    }

    void apply(Move move)
    {
        const Pair former = formerPartners(move.pair);
        if (move.pair[B].valid())
            m_pairing.link(move.pair);
        else
            m_pairing.unlink(A, move.pair[A]);
        if (move.swaps)
            m_pairing.link(former);
    }

    /// How much cheaper a move would make the matching. Nothing if it touches too much to tell.
    std::int64_t gainOf(Move move)
    {
        const Pair former = formerPartners(move.pair);
        if (!findAffected(move.pair, former))
            return 0;
        const auto localCost = [&] {
            std::int64_t cost = 0;
            for (const NodeId node : m_affected) {
                cost += m_pairing.costOf(node).total();
                m_workLeft -=
                    1 + std::ssize(m_sides[A].neighbours[Up][node]) +
                    (m_pairing.isFree(A, node) ? 0 : std::ssize(m_sides[B].neighbours[Up][m_pairing.partner(A, node)]));
            }
            for (const NodeId node : {move.pair[B], former[B]})
                cost += node.valid() && m_pairing.isFree(B, node) ? Cost::Edit : 0;
            return cost;
        };
        const std::int64_t before = localCost();
        apply(move);
        const std::int64_t after = localCost();

        m_pairing.unlink(A, move.pair[A]);
        for (const Pair old : {Pair{move.pair[A], former[B]}, Pair{former[A], move.pair[B]}}) {
            if (old[A].valid() && old[B].valid())
                m_pairing.link(old);
        }
        return before - after;
    }

    /// Lists the nodes of A whose cost depends on the partners of these nodes. False if they are too many.
    bool findAffected(Pair moved, Pair former)
    {
        m_affected.clear();
        m_workLeft -= MostNeighbours;
        for (const std::size_t side : {A, B}) {
            m_walk.clear();
            for (const NodeId node : {moved[side], former[side]}) {
                if (node.valid())
                    m_walk.push_back(node);
            }
            const std::size_t starts = m_walk.size();
            for (std::size_t at = 0; at < m_walk.size(); ++at) {
                const NodeId node = m_walk[at];
                const bool isFree = m_pairing.isFree(side, node);
                if (const NodeId inA = side == A ? node : m_pairing.partner(B, node); inA.valid())
                    addOnce(m_affected, inA);
                if (at >= starts && !isFree)
                    continue;
                for (const NodeId user : m_sides[side].neighbours[Down][node]) {
                    addOnce(m_walk, user);
                    if (m_walk.size() > MostAffected)
                        return false;
                }
            }
        }
        for (const NodeId node : {moved[A], former[A]}) {
            for (std::uint32_t step = 1; step <= Pairing::Lookback && node.valid(); ++step) {
                if (node.index + step < m_sides[A].graph.nodeCount())
                    addOnce(m_affected, NodeId(node.index + step));
            }
        }
        return true;
    }

    Pairing& m_pairing;
    const Sides& m_sides;
    std::int64_t m_workLeft;
    std::vector<NodeId> m_affected;
    std::vector<NodeId> m_walk;
};

} // namespace

void refine(Pairing& pairing, const std::stop_token& stop)
{
    Refinement refinement(pairing);
    for (std::size_t round = 0; round < Rounds; ++round) {
        if (!refinement.improveAll(stop))
            break;
    }
}

} // namespace fxlens::matching
