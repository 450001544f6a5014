#include "core/base/Error.h"
#include "core/diff/matching/Passes.h"

#include <algorithm>
#include <queue>

namespace fxlens::matching {
namespace {

/// A node with more neighbours than this is a hub, and says little about any one of them.
constexpr std::size_t FewNeighbours = 8;

// The evidence for a pair, in points.
constexpr int SameLabel = 60;
constexpr int SameNeighbour = 30;
constexpr int SameHub = 5;
constexpr int OtherNeighbour = -15;
constexpr int SameRing = 6;
constexpr int BesideInFile = 8;
// What the way in which a pair was found adds to that.
constexpr int OneOfSeveral = -110;
constexpr int PastAFreeNode = -20;
constexpr int OnlyBesideInFile = -130;
/// Pairs below this wait until the rows of equal nodes have been dealt out.
constexpr int Doubtful = -25;

using Nodes = std::array<std::vector<NodeId>, 2>;

class Growth
{
public:
    Growth(const Sides& sides, const Surroundings& surroundings, bool trustsOrder, const std::stop_token& stop)
        : pairing(sides)
        , m_sides(sides)
        , m_rings(surroundings.rings)
        , m_trustsOrder(trustsOrder)
        , m_stop(stop)
    {
    }

    Pairing pairing;

    /// The label of a node with its path and the labels within `reach` steps.
    [[nodiscard]] Hash look(std::size_t side, NodeId node, std::size_t reach) const
    {
        const Hash path = m_sides.shares(Path) ? m_sides[side].profiles[node].features[Path] : 0;
        const Hash own = mix(m_sides[side].labels[node], path);
        return reach == 0 ? own
                          : mix(mix(own, m_rings[side][node][Up][reach - 1]), m_rings[side][node][Down][reach - 1]);
    }

    /// The free nodes that share their look with just one free node, which is on the other side.
    [[nodiscard]] std::vector<Pair> landmarks(std::size_t reach) const
    {
        std::vector<Pair> pairs;
        forEachClass(
            freeNodes(), [&](std::size_t side, NodeId node) { return look(side, node, reach); },
            [&](const Nodes& equal) {
                if (equal[A].size() == 1 && equal[B].size() == 1)
                    pairs.push_back({equal[A][0], equal[B][0]});
            });
        return pairs;
    }

    void offer(Pair pair, int bias = 0)
    {
        if (pairing.isOpen(pair) && ownCost(m_sides, pair).edits < 2 * Cost::Edit)
            m_queue.push({evidenceFor(pair) + bias, bias, pair});
    }

    /// Spreads from the pairs that are linked or on offer, until nothing more can be matched.
    void finish()
    {
        for (const NodeId node : m_sides[A].graph.nodes()) {
            if (!pairing.isFree(A, node))
                offerAround({node, pairing.partner(A, node)});
        }
        spread(SameLabel);
        for (const std::size_t reach : {Surroundings::Reach, std::size_t{1}, std::size_t{0}}) {
            for (const Pair pair : landmarks(reach))
                offer(pair);
            spread(SameLabel);
        }
        spread(Doubtful);
        if (m_trustsOrder) {
            m_onlyBesideInFile = 0;
            for (const NodeId node : m_sides[A].graph.nodes()) {
                if (!pairing.isFree(A, node))
                    offerBeside({node, pairing.partner(A, node)});
            }
            spread(Doubtful);
        }
        for (const std::size_t reach : {Surroundings::Reach, std::size_t{0}})
            dealOut([&](std::size_t side, NodeId node) { return mix(look(side, node, reach), company(side, node)); });
        dealOut(
            [&](std::size_t side, NodeId node) { return mix(m_sides[side].profiles[node].kind, company(side, node)); });
        dealOut([&](std::size_t side, NodeId node) { return company(side, node); });
        spread(INT32_MIN);
    }

private:
    struct Candidate {
        int score;
        int bias;
        Pair pair;

        bool operator<(const Candidate& other) const
        {
            return std::tie(score, other.pair) < std::tie(other.score, pair);
        }
    };

    [[nodiscard]] int evidenceFor(Pair pair) const
    {
        int score = (m_sides.alike(pair) ? SameLabel : 0) - static_cast<int>(ownCost(m_sides, pair).total() / 2) +
                    (m_trustsOrder ? 3 : 1) * BesideInFile * pairing.neighboursInFile(pair);
        for (const std::size_t way : {Up, Down}) {
            for (std::size_t ring = 0; ring < Surroundings::Reach; ++ring)
                score += m_rings[A][pair[A]][way][ring] == m_rings[B][pair[B]][way][ring] ? SameRing : 0;
            for (const std::size_t side : {A, B}) {
                const auto neighbours = m_sides[side].neighbours[way][pair[side]];
                for (const NodeId neighbour : neighbours.first(std::min(neighbours.size(), FewNeighbours))) {
                    const NodeId partner = pairing.partner(side, neighbour);
                    if (!partner.valid())
                        continue;
                    const Pair beside = pairOf(side, neighbour, partner);
                    if (!(way == Up ? m_sides.feedAlike(beside, pair) : m_sides.feedAlike(pair, beside)))
                        score += OtherNeighbour;
                    else if (side == A)
                        score +=
                            m_sides[B].neighbours[1 - way][partner].size() > FewNeighbours ? SameHub : SameNeighbour;
                }
            }
        }
        return score;
    }

    void spread(int leastScore)
    {
        while (!m_queue.empty() && m_queue.top().score >= leastScore) {
            const Candidate best = m_queue.top();
            m_queue.pop();
            if (!pairing.isOpen(best.pair))
                continue;
            throwIfStopped(m_stop);
            if (const int score = evidenceFor(best.pair) + best.bias; score < best.score) {
                m_queue.push({score, best.bias, best.pair});
            } else {
                pairing.link(best.pair);
                offerAround(best.pair);
            }
        }
    }

    void offerAround(Pair pair)
    {
        const auto inA = m_sides[A].operands[pair[A]];
        const auto inB = m_sides[B].operands[pair[B]];
        for (std::size_t slot = 0; slot < inA.size() && inA.size() == inB.size(); ++slot)
            offer({inA[slot].node(), inB[slot].node()});
        for (const std::size_t way : {Up, Down}) {
            Nodes near;
            for (const std::size_t side : {A, B})
                addFreeNeighbours(side, pair[side], way, SIZE_MAX, near[side]);
            if (!near[A].empty() && !near[B].empty())
                offerAmong(near, way);
        }
        offerBeside(pair);
    }

    void offerBeside(Pair pair)
    {
        for (const std::uint32_t step : {1U, -1U})
            offer({NodeId(pair[A].index + step), NodeId(pair[B].index + step)}, m_onlyBesideInFile);
    }

    void addFreeNeighbours(std::size_t side, NodeId node, std::size_t way, std::size_t most,
                           std::vector<NodeId>& nodes) const
    {
        const auto neighbours = m_sides[side].neighbours[way][node];
        for (const NodeId neighbour : neighbours.first(std::min(neighbours.size(), most))) {
            if (pairing.isFree(side, neighbour))
                nodes.push_back(neighbour);
        }
    }

    /// Offers pairs of the free neighbours that two partners have in one direction.
    void offerAmong(const Nodes& near, std::size_t way)
    {
        const auto labelOf = [&](std::size_t side, NodeId node) { return m_sides[side].labels[node]; };
        const auto offerAll = [&](const Nodes& nodes, int bias) {
            if (nodes[A].size() > FewNeighbours || nodes[B].size() > FewNeighbours)
                return;
            for (const NodeId a : nodes[A]) {
                for (const NodeId b : nodes[B])
                    offer({a, b}, nodes[A].size() + nodes[B].size() > 2 ? bias + OneOfSeveral : bias);
            }
        };
        Nodes odd;
        forEachClass(near, labelOf, [&](const Nodes& equal) {
            offerAll(equal, 0);
            for (const std::size_t side : {A, B}) {
                if (equal[side].size() > equal[1 - side].size())
                    odd[side].insert(odd[side].end(), equal[side].begin(), equal[side].end());
            }
        });
        if ((odd[A].empty() && odd[B].empty()) || odd[A].size() > FewNeighbours || odd[B].size() > FewNeighbours)
            return;
        offerAll(odd, 0);

        // An odd node may be added or removed, and then the match for what lies behind it is nearer on the other side.
        for (const std::size_t side : {A, B}) {
            Nodes beyond;
            beyond[1 - side] = near[1 - side];
            for (const NodeId node : odd[side])
                addFreeNeighbours(side, node, way, FewNeighbours, beyond[side]);
            forEachClass(beyond, labelOf, [&](const Nodes& equal) { offerAll(equal, PastAFreeNode); });
        }
    }

    /// Equal for two nodes whose neighbours with partners are each other's.
    [[nodiscard]] Hash company(std::size_t side, NodeId node) const
    {
        Hash hash = 0;
        for (const std::size_t way : {Up, Down}) {
            for (const NodeId neighbour : m_sides[side].neighbours[way][node]) {
                if (const NodeId partner = pairing.partner(side, neighbour); partner.valid())
                    hash += mix(way, (side == A ? neighbour : partner).index);
            }
        }
        return hash;
    }

    /// Matches free nodes with equal keys in the order of the files, and spreads from each pair before the next.
    template <typename Key>
    void dealOut(Key key)
    {
        forEachClass(freeNodes(), key, [&](const Nodes& equal) {
            auto b = equal[B].begin();
            for (const NodeId a : equal[A]) {
                b = std::find_if(b, equal[B].end(), [&](NodeId node) { return pairing.isFree(B, node); });
                if (b == equal[B].end() || !pairing.isFree(A, a))
                    continue;
                if (evidenceFor({a, *b}) > 2 * Doubtful) {
                    offer({a, *b}, -2 * Doubtful);
                    spread(Doubtful);
                }
            }
        });
    }

    [[nodiscard]] Nodes freeNodes() const
    {
        Nodes nodes;
        for (const std::size_t side : {A, B}) {
            for (const NodeId node : m_sides[side].graph.nodes()) {
                if (pairing.isFree(side, node))
                    nodes[side].push_back(node);
            }
        }
        return nodes;
    }

    /// Calls `visit` with the nodes that have each key, in file order.
    template <typename Key, typename Visit>
    static void forEachClass(const Nodes& nodes, Key key, Visit visit)
    {
        std::vector<std::tuple<Hash, std::size_t, NodeId>> keyed;
        keyed.reserve(nodes[A].size() + nodes[B].size());
        for (const std::size_t side : {A, B}) {
            for (const NodeId node : nodes[side])
                keyed.emplace_back(key(side, node), side, node);
        }
        std::sort(keyed.begin(), keyed.end());
        Nodes equal;
        for (std::size_t at = 0; at < keyed.size(); ++at) {
            const auto& [hash, side, node] = keyed[at];
            equal[side].push_back(node);
            if (at + 1 < keyed.size() && std::get<0>(keyed[at + 1]) == hash)
                continue;
            visit(equal);
            equal[A].clear();
            equal[B].clear();
        }
    }

    const Sides& m_sides;
    const std::array<Column<NodeId, Surroundings::Rings>, 2>& m_rings;
    const bool m_trustsOrder;
    int m_onlyBesideInFile = OnlyBesideInFile;
    const std::stop_token& m_stop;
    std::priority_queue<Candidate> m_queue;
};

} // namespace

Surroundings::Surroundings(const Sides& sides)
{
    for (const std::size_t index : {A, B}) {
        const Side& side = sides[index];
        rings[index].resize(side.graph.nodeCount());
        for (std::size_t ring = 0; ring < Reach; ++ring) {
            const auto seen = [&](NodeId node, std::size_t way, std::size_t slot) {
                return mix(mix(side.labels[node], slot), ring == 0 ? 0 : rings[index][node][way][ring - 1]);
            };
            for (const NodeId user : side.graph.nodes()) {
                for (const NodeId producer : side.neighbours[Up][user]) {
                    const std::size_t slot = side.slotsOf(producer, user);
                    rings[index][user][Up][ring] += seen(producer, Up, slot);
                    rings[index][producer][Down][ring] += seen(user, Down, slot);
                }
            }
        }
    }
}

Pairing growFromAlignment(const Sides& sides, const Surroundings& surroundings, const std::vector<Pair>& aligned,
                          const std::stop_token& stop)
{
    const Column<NodeId, bool> doubted = findDoubted(sides, aligned);
    Growth growth(sides, surroundings, true, stop);
    for (const Pair pair : aligned) {
        if (!doubted[pair[A]])
            growth.pairing.link(pair);
    }
    for (const Pair pair : aligned)
        growth.offer(pair);
    growth.finish();
    return std::move(growth.pairing);
}

Pairing growFromLandmarks(const Sides& sides, const Surroundings& surroundings, const std::stop_token& stop)
{
    Growth growth(sides, surroundings, false, stop);
    for (const Pair pair : growth.landmarks(Surroundings::Reach))
        growth.pairing.link(pair);
    growth.finish();
    return std::move(growth.pairing);
}

} // namespace fxlens::matching
