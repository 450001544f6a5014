// Myers's greedy algorithm, from "An O(ND) Difference Algorithm and Its Variations" (1986).
#include "core/diff/matching/Passes.h"

#include <algorithm>

namespace fxlens::matching {
namespace {

/// The trace takes memory in the square of this.
constexpr std::int32_t MostEdits = 1500;
constexpr std::size_t StepsPerNode = 64;

struct Sequence {
    explicit Sequence(const Side& side)
    {
        for (const NodeId node : side.graph.nodes()) {
            if (side.neighbours[Up][node].empty())
                continue;
            nodes.push_back(node);
            labels.push_back(side.labels[node]);
        }
    }

    std::vector<NodeId> nodes;
    std::vector<Hash> labels;
};

/// Row `d` holds how far into A a path with `d` edits gets on each diagonal `x - y`: -d, -d + 2 and so on up to d.
using Trace = std::vector<std::vector<std::int32_t>>;

/// Whether the best path to entry `at` of the row after `above` ends by skipping a node of B.
bool skipsInB(const std::vector<std::int32_t>& above, std::size_t at)
{
    return at == 0 || (at < above.size() && above[at - 1] < above[at]);
}

std::int32_t startOf(const Trace& trace, std::size_t row, std::size_t at)
{
    if (row == 0)
        return 0;
    const std::vector<std::int32_t>& above = trace[row - 1];
    return skipsInB(above, at) ? above[at] : above[at - 1] + 1;
}

std::int32_t diagonalOf(std::size_t row, std::size_t at)
{
    return static_cast<std::int32_t>(2 * at) - static_cast<std::int32_t>(row);
}

/// Follows the path that ends at the last entry of the trace back to its start.
std::vector<Pair> pairsOf(const Trace& trace, const Sequence& a, const Sequence& b)
{
    std::vector<Pair> pairs;
    std::size_t at = trace.back().size() - 1;
    for (std::size_t row = trace.size(); row-- > 0;) {
        for (std::int32_t x = trace[row][at]; x-- > startOf(trace, row, at);)
            pairs.push_back({a.nodes[x], b.nodes[x - diagonalOf(row, at)]});
        if (row > 0 && !skipsInB(trace[row - 1], at))
            --at;
    }
    std::reverse(pairs.begin(), pairs.end());
    return pairs;
}

} // namespace

std::optional<std::vector<Pair>> alignInFileOrder(const Sides& sides)
{
    const Sequence a(sides[A]);
    const Sequence b(sides[B]);
    const auto width = std::ssize(a.nodes);
    const auto height = std::ssize(b.nodes);
    if (std::abs(width - height) > MostEdits)
        return std::nullopt;

    const std::size_t mostSteps = StepsPerNode * a.nodes.size() + 1'000'000;
    std::size_t steps = 0;
    Trace trace;
    for (std::size_t row = 0; row <= MostEdits; ++row) {
        trace.emplace_back().reserve(row + 1);
        for (std::size_t at = 0; at <= row; ++at) {
            std::int32_t x = startOf(trace, row, at);
            std::int32_t y = x - diagonalOf(row, at);
            for (; x < width && y < height && a.labels[x] == b.labels[y]; ++x, ++y)
                ++steps;
            trace.back().push_back(x);
            if (x >= width && y >= height)
                return pairsOf(trace, a, b);
            if (steps > mostSteps)
                return std::nullopt;
        }
    }
    return std::nullopt;
}

Column<NodeId, bool> findDoubted(const Sides& sides, const std::vector<Pair>& aligned)
{
    Pairing guess(sides);
    for (const Pair pair : aligned)
        guess.link(pair);
    Column<NodeId, bool> doubted(sides[A].graph.nodeCount());
    for (const std::size_t side : {A, B}) {
        for (const NodeId user : sides[side].graph.nodes()) {
            for (const NodeId producer : sides[side].neighbours[Up][user]) {
                const Pair there{guess.partner(side, producer), guess.partner(side, user)};
                if (sides[side].neighbours[Up][producer].empty() ||
                    (there[0].valid() && there[1].valid() && sides[1 - side].feeds(there[0], there[1])))
                    continue;
                for (const NodeId end : side == A ? Pair{producer, user} : there) {
                    if (end.valid())
                        doubted[end] = true;
                }
            }
        }
    }
    return doubted;
}

} // namespace fxlens::matching
