#include "core/layout/engine/layered/Phases.h"

#include "core/base/Error.h"
#include "core/layout/engine/layered/Spacing.h"

#include <algorithm>
#include <limits>
#include <map>

namespace fxlens::layered {
namespace {

using RunId = Id<struct RunTag>;
using Xs = Column<VertexId, double>;
constexpr double Far = std::numeric_limits<double>::infinity();

/// Two vertices side by side, and the least distance between their centres.
struct Pair {
    VertexId left;
    VertexId right;
    double distance = 0;
};

/// The pairs that become neighbours when a vertex starts, from the top down. They imply all the others.
std::vector<Pair> findPairs(const Layering& layering, const Positions& positions, const std::stop_token& stop)
{
    std::vector<Pair> pairs;
    const auto add = [&](VertexId left, VertexId right) {
        const Layering::Vertex& a = layering.vertices[left];
        const Layering::Vertex& b = layering.vertices[right];
        const double space = isSolid(a.kind) && isSolid(b.kind)   ? spacing::BetweenBoxes
                             : isSolid(a.kind) || isSolid(b.kind) ? spacing::BoxToLine
                             : isPort(a.kind)                     ? spacing::BetweenEnds
                                                                  : spacing::BetweenLines;
        pairs.push_back({left, right, (a.width + b.width) / 2 + space});
    };
    std::map<std::uint32_t, VertexId> row;
    for (const RankId rank : layering.ranks()) {
        throwIfStopped(stop);
        for (const VertexId vertex : layering.starting[rank])
            row.emplace(positions[vertex], vertex);
        for (const VertexId vertex : layering.starting[rank]) {
            const auto here = row.find(positions[vertex]);
            if (here != row.begin())
                add(std::prev(here)->second, vertex);
            if (const auto next = std::next(here);
                next != row.end() && layering.vertices[next->second].top < rank.index)
                add(vertex, next->second);
        }
        for (const VertexId vertex : layering.ending[rank])
            row.erase(positions[vertex]);
    }
    return pairs;
}

/// The runs of one alignment, and the room that they need from one another.
struct Runs {
    struct Bound {
        RunId run;
        double distance = 0;
    };

    Column<VertexId, RunId> runOf; ///< Runs are numbered by first rank.
    Xs offset;                     ///< Of each vertex from its run. Only the ports of frames cause any.
    Rows<RunId, Bound> left;       ///< From the top down.
    Rows<RunId, Bound> right;      ///< From the top down.
    std::vector<RunId> order;      ///< From left to right.

    Runs(const Layering& layering, const Alignment& alignment, const std::vector<Pair>& pairs)
        : runOf(layering.vertices.size())
        , offset(layering.vertices.size())
    {
        std::size_t count = 0;
        for (const VertexId vertex : layering.starting.items()) {
            if (!alignment[vertex].valid()) {
                runOf[vertex] = RunId(count++);
                continue;
            }
            const Layering::Hop& hop = layering.hops[alignment[vertex]];
            runOf[vertex] = runOf[hop.upper];
            // Frames line up by their middles. By their ports, a hundred equal layers would drift into a staircase.
            const bool frames =
                layering.vertices[hop.upper].kind == Kind::Frame && layering.vertices[vertex].kind == Kind::Frame;
            offset[vertex] = offset[hop.upper] + (frames ? 0 : hop.upperOffset - hop.lowerOffset);
        }

        std::vector<std::pair<RunId, Bound>> bounds;
        bounds.reserve(pairs.size());
        for (const Pair& pair : pairs)
            bounds.push_back(
                {runOf[pair.left], {runOf[pair.right], pair.distance + offset[pair.left] - offset[pair.right]}});
        right = {count, bounds};
        for (auto& [run, bound] : bounds)
            std::swap(run, bound.run);
        left = {count, bounds};

        Column<RunId, std::uint32_t> waiting(count);
        for (const RunId run : waiting.ids()) {
            waiting[run] = left[run].size();
            if (waiting[run] == 0)
                order.push_back(run);
        }
        for (std::size_t at = 0; at < order.size(); ++at) {
            for (const Bound& bound : right[order[at]]) {
                if (--waiting[bound.run] == 0)
                    order.push_back(bound.run);
            }
        }
    }
};

/// Packs the runs toward one side. A run joins the class of its first neighbour on that side and is packed within
/// the class; then each class moves up against those beyond it, which all start higher.
Xs compact(Runs runs, bool toLeft)
{
    if (!toLeft)
        std::ranges::reverse(runs.order);
    const auto& inward = toLeft ? runs.left : runs.right;
    const auto& outward = toLeft ? runs.right : runs.left;
    Column<RunId, RunId> classOf(runs.order.size());
    Column<RunId, double> x(runs.order.size());
    for (const RunId run : runs.order) {
        classOf[run] = inward[run].empty() ? run : classOf[inward[run].front().run];
        x[run] = inward[run].empty() ? 0 : -Far;
        for (const auto [other, distance] : inward[run]) {
            if (classOf[other] == classOf[run])
                x[run] = std::max(x[run], x[other] + distance);
        }
    }
    const auto members = groupIds(classOf, classOf.size(), [](RunId run) { return run; });
    for (const RunId sink : classOf.ids()) {
        double shift = Far;
        for (const RunId run : members[sink]) {
            for (const auto [other, distance] : outward[run]) {
                if (classOf[other] != sink)
                    shift = std::min(shift, x[other] - x[run] - distance);
            }
        }
        for (const RunId run : members[sink])
            x[run] += shift == Far ? 0 : shift;
    }
    Xs xs = std::move(runs.offset);
    for (const VertexId vertex : xs.ids())
        xs[vertex] += toLeft ? x[runs.runOf[vertex]] : -x[runs.runOf[vertex]];
    return xs;
}

/// Slides each run as far as its neighbours allow toward where its hops are shortest.
void tighten(const Layering& layering, Runs runs, Xs& xs, const std::stop_token& stop)
{
    constexpr int Rounds = 8;
    Column<RunId, double> x(runs.order.size());
    for (const VertexId vertex : xs.ids())
        x[runs.runOf[vertex]] = xs[vertex] - runs.offset[vertex];
    std::vector<std::pair<RunId, Runs::Bound>> entries;
    for (const Layering::Hop& hop : layering.hops) {
        const RunId upper = runs.runOf[hop.upper];
        const RunId lower = runs.runOf[hop.lower];
        const double lead = runs.offset[hop.upper] + hop.upperOffset - runs.offset[hop.lower] - hop.lowerOffset;
        if (upper != lower) {
            entries.push_back({lower, {upper, lead}});
            entries.push_back({upper, {lower, -lead}});
        }
    }
    const Rows<RunId, Runs::Bound> ties(x.size(), entries);

    std::vector<double> wishes;
    for (int round = 0; round < Rounds; ++round) {
        throwIfStopped(stop);
        for (const RunId run : runs.order) {
            wishes.clear();
            for (const auto [other, lead] : ties[run])
                wishes.push_back(x[other] + lead);
            if (wishes.empty())
                continue;
            std::ranges::sort(wishes);
            double wish = std::clamp(x[run], wishes[(wishes.size() - 1) / 2], wishes[wishes.size() / 2]);
            for (const auto [other, distance] : runs.left[run])
                wish = std::max(wish, x[other] + distance);
            for (const auto [other, distance] : runs.right[run])
                wish = std::min(wish, x[other] - distance);
            x[run] = wish;
        }
        std::ranges::reverse(runs.order);
    }
    for (const VertexId vertex : xs.ids())
        xs[vertex] = x[runs.runOf[vertex]] + runs.offset[vertex];
}

} // namespace

Xs placeVertices(const Layering& layering, const Positions& positions, const std::stop_token& stop)
{
    const std::vector<Pair> pairs = findPairs(layering, positions, stop);
    const Alignments alignments = alignHops(layering, positions, stop);
    Xs xs = compact(Runs(layering, alignments.left, pairs), true);
    throwIfStopped(stop);
    const Xs right = compact(Runs(layering, alignments.right, pairs), false);
    throwIfStopped(stop);
    Alignment common(xs.size());
    for (const VertexId vertex : xs.ids()) {
        xs[vertex] = (xs[vertex] + right[vertex]) / 2;
        if (alignments.left[vertex] == alignments.right[vertex])
            common[vertex] = alignments.left[vertex];
    }
    tighten(layering, Runs(layering, common, pairs), xs, stop);
    return xs;
}

} // namespace fxlens::layered
