// Finding the fewest edits between two graphs is NP-hard, so this looks for few:
//
// 1. Each node gets a label from its operator and whatever else the two graphs mostly agree on (Sides).
// 2. Two first matchings are grown along the edges (Growth). One starts from the order of the files (Alignment), which
//    tells equal layers apart. The other starts from nodes that are one of a kind, and survives any reordering.
// 3. Each is improved by trying other partners around the edits (Refinement), and the cheaper one wins (Pairing).
#include "core/diff/Diff.h"

#include "core/diff/matching/Passes.h"

#include <algorithm>

namespace fxlens {
namespace matching {
namespace {

/// The graphs node for node, if that leaves no difference. So a graph equals itself, however symmetric it is.
std::optional<Pairing> matchInPlace(const Sides& sides)
{
    if (sides[A].labels != sides[B].labels)
        return std::nullopt;
    Pairing pairing(sides);
    for (const NodeId node : sides[A].graph.nodes())
        pairing.link({node, node});
    return pairing.cost().edits == 0 ? std::optional(std::move(pairing)) : std::nullopt;
}

std::vector<NodeId> placeholdersOf(const Graph& graph)
{
    std::vector<NodeId> placeholders;
    for (const NodeId node : graph.nodes()) {
        if (graph.op(node) == Op::Placeholder)
            placeholders.push_back(node);
    }
    return placeholders;
}

/// By wiring alone, `x - y` equals `y - x`. But where the signature and the order of the calls have stayed as they
/// were, a placeholder is known by its position.
void keepSignature(Pairing& pairing)
{
    const Sides& sides = pairing.sides();
    const std::vector<NodeId> inA = placeholdersOf(sides[A].graph);
    const std::vector<NodeId> inB = placeholdersOf(sides[B].graph);
    const auto isSame = [&](NodeId a, NodeId b) {
        return !pairing.isFree(A, a) && !pairing.isFree(B, b) && ownCost(sides, {a, b}).total() == 0;
    };
    if (!std::equal(inA.begin(), inA.end(), inB.begin(), inB.end(), isSame))
        return;
    std::vector<NodeId> calls;
    for (const NodeId node : sides[A].graph.nodes()) {
        if (sides[A].graph.op(node) != Op::Placeholder && !pairing.isFree(A, node))
            calls.push_back(pairing.partner(A, node));
    }
    if (!std::is_sorted(calls.begin(), calls.end()))
        return;
    for (std::size_t at = 0; at < inA.size(); ++at)
        pairing.link({inA[at], inB[at]});
}

/// Two outputs stand for each other, however much of what they return has changed.
void keepOutput(Pairing& pairing)
{
    const Sides& sides = pairing.sides();
    const Pair last{NodeId(sides[A].graph.nodeCount() - 1), NodeId(sides[B].graph.nodeCount() - 1)};
    if (pairing.isOpen(last) && sides[A].graph.op(last[A]) == Op::Output && sides[B].graph.op(last[B]) == Op::Output)
        pairing.link(last);
}

} // namespace

Pairing match(const Sides& sides, const std::stop_token& stop)
{
    if (std::optional<Pairing> inPlace = matchInPlace(sides))
        return std::move(*inPlace);
    const Surroundings surroundings(sides);
    Pairing best = growFromLandmarks(sides, surroundings, stop);
    refine(best, stop);
    if (const auto aligned = alignInFileOrder(sides)) {
        Pairing inOrder = growFromAlignment(sides, surroundings, *aligned, stop);
        refine(inOrder, stop);
        if (inOrder.cost() <= best.cost())
            best = std::move(inOrder);
    }
    keepSignature(best);
    keepOutput(best);
    return best;
}

} // namespace matching

Column<NodeId, NodeId> matchNodes(const Graph& a, const Graph& b, const std::stop_token& stop)
{
    const matching::Sides sides(a, b);
    return matching::match(sides, stop).partners(matching::A);
}

} // namespace fxlens
