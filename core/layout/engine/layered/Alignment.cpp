#include "core/layout/engine/layered/Phases.h"

#include "core/base/Error.h"

#include <algorithm>
#include <set>

namespace fxlens::layered {
namespace {

/// A turn is never drawn where it stands, and long hauls pack closer without boxes at their ends.
bool isLoose(const Layering::Vertex& vertex)
{
    return vertex.kind == Kind::Turn || vertex.isLongHaul();
}

/// For each hop, the number of boxes on the longest path through it; 0 if a longer path passes either of its ends.
Column<HopId, std::uint32_t> weighHops(const Layering& layering)
{
    Column<VertexId, std::uint32_t> fromTop(layering.vertices.size());
    Column<VertexId, std::uint32_t> toBottom(layering.vertices.size());
    const auto own = [&](VertexId vertex) { return isSolid(layering.vertices[vertex].kind) ? 1U : 0U; };
    const auto downward = layering.starting.items();
    for (const VertexId vertex : downward) {
        for (const HopId hop : layering.above[vertex])
            fromTop[vertex] = std::max(fromTop[vertex], fromTop[layering.hops[hop].upper]);
        fromTop[vertex] += own(vertex);
    }
    for (auto vertex = downward.rbegin(); vertex != downward.rend(); ++vertex) {
        for (const HopId hop : layering.below[*vertex])
            toBottom[*vertex] = std::max(toBottom[*vertex], toBottom[layering.hops[hop].lower]);
        toBottom[*vertex] += own(*vertex);
    }
    Column<HopId, std::uint32_t> weights;
    weights.reserve(layering.hops.size());
    for (const Layering::Hop& hop : layering.hops) {
        const bool loose = isLoose(layering.vertices[hop.upper]) || isLoose(layering.vertices[hop.lower]);
        const bool leads = fromTop[hop.upper] + own(hop.lower) == fromTop[hop.lower] &&
                           toBottom[hop.lower] + own(hop.upper) == toBottom[hop.upper];
        weights.add(leads && !loose ? fromTop[hop.upper] + toBottom[hop.lower] : 0);
    }
    return weights;
}

/// Zeroes the weight of each hop that crosses a segment or a heavier hop.
void dropConflicts(const Layering& layering, const Positions& positions, Column<HopId, std::uint32_t>& weights,
                   const std::stop_token& stop)
{
    // The lines through one gap, by upper and lower position. They do not cross, so both ends are in order.
    using Line = std::pair<std::uint32_t, std::uint32_t>;
    std::set<Line> lines;
    std::vector<HopId> candidates;
    const auto lineOf = [&](HopId hop) {
        return Line(positions[layering.hops[hop].upper], positions[layering.hops[hop].lower]);
    };
    for (const RankId gap : layering.ranks()) {
        throwIfStopped(stop);
        for (const VertexId vertex : layering.starting[gap]) {
            if (layering.vertices[vertex].bottom > gap.index)
                lines.emplace(positions[vertex], positions[vertex]);
        }
        candidates.clear();
        for (const VertexId vertex : layering.ending[gap]) {
            lines.erase({positions[vertex], positions[vertex]});
            std::ranges::copy_if(layering.below[vertex], std::back_inserter(candidates),
                                 [&](HopId hop) { return weights[hop] > 0; });
        }
        std::ranges::sort(candidates, {}, [&](HopId hop) { return std::pair(~weights[hop], hop); });
        for (const HopId hop : candidates) {
            const Line line = lineOf(hop);
            const auto next = lines.lower_bound(line);
            if ((next != lines.end() && next->second < line.second) ||
                (next != lines.begin() && std::prev(next)->second > line.second))
                weights[hop] = 0;
            else
                lines.insert(next, line);
        }
        for (const HopId hop : candidates)
            lines.erase(lineOf(hop));
    }
}

} // namespace

Alignments alignHops(const Layering& layering, const Positions& positions, const std::stop_token& stop)
{
    Column<HopId, std::uint32_t> weights = weighHops(layering);
    dropConflicts(layering, positions, weights, stop);

    std::vector<HopId> kept;
    const auto medians = [&](std::span<const HopId> hops) {
        kept.clear();
        std::ranges::copy_if(hops, std::back_inserter(kept), [&](HopId hop) { return weights[hop] > 0; });
        if (kept.empty())
            return std::pair<HopId, HopId>();
        std::ranges::sort(kept, {}, [&](HopId id) {
            const Layering::Hop& hop = layering.hops[id];
            return std::tuple(positions[hop.upper], positions[hop.lower], hop.upperOffset, hop.lowerOffset, id);
        });
        return std::pair(kept[(kept.size() - 1) / 2], kept[kept.size() / 2]);
    };
    Column<VertexId, std::pair<HopId, HopId>> wishes;
    for (const VertexId vertex : layering.vertices.ids())
        wishes.add(medians(layering.below[vertex]));

    Alignments alignments;
    for (const VertexId vertex : layering.vertices.ids()) {
        const auto [left, right] = medians(layering.above[vertex]);
        alignments.left.add(left.valid() && wishes[layering.hops[left].upper].first == left ? left : HopId());
        alignments.right.add(right.valid() && wishes[layering.hops[right].upper].second == right ? right : HopId());
    }
    return alignments;
}

} // namespace fxlens::layered
