#include "core/diff/matching/Pairing.h"

#include <algorithm>

namespace fxlens::matching {
namespace {

// One change is a little likelier than one added node, and a node that differs in three ways is another node.
constexpr std::int64_t FirstDifference = 90;
constexpr std::int64_t FurtherDifference = 60;
constexpr std::int64_t FirstRewiring = 110;
constexpr std::int64_t FurtherRewiring = 30;
constexpr std::int64_t OtherParameter = 120;
constexpr std::int64_t OtherCue = 12;
constexpr std::int64_t OtherLine = 3;
constexpr std::int64_t OutOfOrder = 8;

/// A search through free nodes gives up after this many edges.
constexpr std::size_t LongestWalk = 64;

} // namespace

Cost ownCost(const Sides& sides, Pair pair)
{
    Cost cost;
    const Aspects aspects = sides.differences(pair);
    if (const auto count = static_cast<std::int64_t>(aspects.count()); count > 0) {
        // A cast or a move changes much about a result at once, and the node is still the same.
        const bool sameOperator = !aspects.has(Aspect::Operator);
        cost.edits = FirstDifference + (count - 1) * (sameOperator ? FurtherDifference / 3 : FurtherDifference);
    }
    cost.edits += sides.differsInShared(pair, Parameter) ? OtherParameter : 0;
    for (const Feature cue : {Spelling, Module, Function, Code, Path})
        cost.cues += sides.differsInShared(pair, cue) ? OtherCue : 0;
    cost.cues += sides.differsInShared(pair, Line) ? OtherLine : 0;
    return cost;
}

Pairing::Pairing(const Sides& sides)
    : m_sides(&sides)
{
    for (const std::size_t side : {A, B})
        m_partners[side].resize(sides[side].graph.nodeCount());
}

bool Pairing::isOpen(Pair pair) const
{
    return pair[A].index < m_partners[A].size() && pair[B].index < m_partners[B].size() && isFree(A, pair[A]) &&
           isFree(B, pair[B]);
}

int Pairing::neighboursInFile(Pair pair) const
{
    int count = 0;
    for (const std::uint32_t step : {1U, -1U}) {
        const NodeId beside = partner(A, NodeId(pair[A].index + step));
        count += beside.valid() && beside.index == pair[B].index + step ? 1 : 0;
    }
    return count;
}

void Pairing::link(Pair pair)
{
    unlink(A, pair[A]);
    unlink(B, pair[B]);
    m_partners[A][pair[A]] = pair[B];
    m_partners[B][pair[B]] = pair[A];
}

void Pairing::unlink(std::size_t side, NodeId node)
{
    if (const NodeId other = std::exchange(m_partners[side][node], NodeId()); other.valid())
        m_partners[1 - side][other] = NodeId();
}

/// Lists what `node` takes its inputs from, directly or through free nodes. False if there is too much to list.
bool Pairing::gatherOrigins(std::size_t side, NodeId node) const
{
    m_walk.assign(1, node);
    std::size_t edges = 0;
    for (std::size_t at = 0; at < m_walk.size(); ++at) {
        if (at > 0 && !isFree(side, m_walk[at]))
            continue;
        for (const NodeId input : sides()[side].neighbours[Up][m_walk[at]]) {
            if (at == 0 && !isFree(side, node) && !isFree(side, input))
                continue; // the caller has looked at these, of which there may be thousands
            if (++edges > LongestWalk)
                return false;
            if (!isOrigin(input))
                m_walk.push_back(input);
        }
    }
    return true;
}

bool Pairing::isOrigin(NodeId node) const
{
    return std::find(m_walk.begin() + 1, m_walk.end(), node) != m_walk.end();
}

bool Pairing::isSameOperand(Argument a, Argument b) const
{
    const Pair producers{a.node(), b.node()};
    if (isFree(A, producers[A]) == isFree(B, producers[B]))
        return isFree(A, producers[A]) || (m_partners[A][producers[A]] == producers[B] && a.output() == b.output());
    const std::size_t side = isFree(A, producers[A]) ? A : B;
    return !gatherOrigins(side, producers[side]) || isOrigin(m_partners[1 - side][producers[1 - side]]);
}

/// The inputs of the node on `side` that its partner lacks, in any position.
std::size_t Pairing::lostInputs(std::size_t side, Pair pair) const
{
    const std::size_t other = 1 - side;
    std::size_t lost = 0;
    bool gathered = false;
    for (const NodeId input : sides()[side].neighbours[Up][pair[side]]) {
        const NodeId wanted = m_partners[side][input];
        if (!wanted.valid() || sides()[other].feeds(wanted, pair[other]))
            continue;
        if (!std::exchange(gathered, true) && !gatherOrigins(other, pair[other]))
            return 0;
        lost += isOrigin(wanted) ? 0 : 1;
    }
    return lost;
}

std::size_t Pairing::rewiredInputs(Pair pair) const
{
    const Side& a = sides()[A];
    const Side& b = sides()[B];
    const auto inA = a.operands[pair[A]];
    const auto inB = b.operands[pair[B]];
    const Profile& first = a.profiles[pair[A]];
    const Profile& second = b.profiles[pair[B]];
    const bool oneSignature = first.spelling == second.spelling || first.kind != second.kind || inA.size() <= 2;
    std::size_t rewired = 0;
    if (inA.size() == inB.size() && oneSignature) {
        for (std::size_t slot = 0; slot < inA.size(); ++slot)
            rewired += isSameOperand(inA[slot], inB[slot]) ? 0 : 1;
    }
    if (rewired > 0)
        return rewired;
    // Where arguments are missing or laid out differently, and for dependencies, only the sets can be compared.
    const bool hasMore = a.neighbours[Up][pair[A]].size() > a.graph.inputs(pair[A]).size() ||
                         b.neighbours[Up][pair[B]].size() > b.graph.inputs(pair[B]).size();
    if (inA.size() == inB.size() && oneSignature && !inA.empty() && !hasMore)
        return 0;
    return std::max(lostInputs(A, pair), lostInputs(B, pair));
}

Cost Pairing::costOf(NodeId a) const
{
    const Pair pair{a, m_partners[A][a]};
    if (!pair[B].valid())
        return {Cost::Edit};
    Cost cost = ownCost(sides(), pair);
    if (const auto rewired = static_cast<std::int64_t>(rewiredInputs(pair)); rewired > 0) {
        cost.edits += FirstRewiring + std::min<std::int64_t>(rewired - 1, 3) * FurtherRewiring;
        const bool heldByNothing = rewired >= std::ssize(sides()[A].neighbours[Up][a]) &&
                                   sides()[A].neighbours[Down][a].empty() && sides()[A].graph.op(a) != Op::Output;
        if (heldByNothing && neighboursInFile(pair) == 0)
            cost.edits += Cost::Edit;
    }
    for (std::uint32_t back = 1; back <= Lookback; ++back) {
        if (const NodeId before = partner(A, NodeId(a.index - back)); before.valid()) {
            cost.cues += before > pair[B] ? OutOfOrder : 0;
            break;
        }
    }
    return cost;
}

Cost Pairing::cost() const
{
    Cost cost{Cost::Edit * std::count(m_partners[B].begin(), m_partners[B].end(), NodeId())};
    for (const NodeId node : m_partners[A].ids()) {
        const Cost share = costOf(node);
        cost.edits += share.edits;
        cost.cues += share.cues;
    }
    return cost;
}

} // namespace fxlens::matching
