#include "core/layout/engine/layered/Phases.h"

#include "core/base/Error.h"
#include "core/layout/engine/layered/Pen.h"
#include "core/layout/engine/layered/Spacing.h"

#include <algorithm>
#include <limits>

namespace fxlens::layered {
namespace {

/// The height that a hop wants beyond the plain gap in order to travel `distance` sideways.
double bendRoom(double distance)
{
    return std::floor(std::min(distance / 4, 2.2 * std::sqrt(distance)));
}

/// Wider turns are deeper, so that they nest.
double turnDepth(double distance)
{
    return 6 + 1.2 * std::sqrt(distance);
}

class Router
{
public:
    Router(const FlatGraph& graph, const Layering& layering, Column<VertexId, double> xs)
        : m_graph(graph)
        , m_layering(layering)
        , m_xs(std::move(xs))
        , m_bands(layering.rankCount())
    {
    }

    FlatDrawing run(const std::stop_token& stop)
    {
        m_drawing.size.width = moveToOrigin();
        placeEnds();
        throwIfStopped(stop);
        m_drawing.size.height = stackRanks();
        for (const VertexId vertex : m_graph.vertices.ids())
            m_drawing.boxes.add(boxOf(vertex));
        for (const ArcId arc : m_graph.arcs.ids()) {
            throwIfStopped(stop);
            drawArc(arc);
        }
        return std::move(m_drawing);
    }

private:
    /// The x at which a hop leaves its upper vertex and enters its lower one.
    struct Ends {
        double upper = 0;
        double lower = 0;
    };

    struct Band {
        double top = 0;
        double height = 0;
        double gap = 0;
        [[nodiscard]] double bottom() const { return top + height; }
    };

    double moveToOrigin()
    {
        double left = std::numeric_limits<double>::infinity();
        double right = -left;
        for (const VertexId vertex : m_xs.ids()) {
            left = std::min(left, m_xs[vertex] - m_layering.vertices[vertex].width / 2);
            right = std::max(right, m_xs[vertex] + m_layering.vertices[vertex].width / 2);
        }
        for (double& x : m_xs)
            x -= left;
        return right - left;
    }

    void placeEnds()
    {
        for (const Layering::Hop& hop : m_layering.hops)
            m_ends.add({m_xs[hop.upper] + hop.upperOffset, m_xs[hop.lower] + hop.lowerOffset});
        // A turn only holds a place in the order. The curve goes directly between the box and the segment.
        for (const Layering::Path& path : m_layering.paths) {
            if (path.runsBack())
                m_ends[path.first].lower = m_ends[path.last].upper = m_xs[segmentOf(path)];
        }
        const Column<HopId, Ends> centred = m_ends;
        for (const VertexId vertex : m_graph.vertices.ids()) {
            if (m_graph.vertices[vertex].kind == Kind::Box) {
                spread(vertex, m_layering.above[vertex], centred, &Ends::lower, &Ends::upper);
                spread(vertex, m_layering.below[vertex], centred, &Ends::upper, &Ends::lower);
            }
        }
    }

    /// Spreads the `near` ends of hops along one border of a box, in the order of their `far` ends.
    /// Vertical hops keep the middle.
    void spread(VertexId box, std::span<const HopId> hops, const Column<HopId, Ends>& centred, double Ends::*near,
                double Ends::*far)
    {
        if (hops.size() < 2)
            return;
        const double centre = m_xs[box];
        const auto lean = [&](HopId hop) { return std::round((centred[hop].*far - centre) * 64); };
        m_sorted.assign(hops.begin(), hops.end());
        std::ranges::sort(m_sorted, {}, [&](HopId hop) { return std::pair(lean(hop), hop); });
        const std::span<const HopId> vertical(std::ranges::lower_bound(m_sorted, 0.0, {}, lean),
                                              std::ranges::upper_bound(m_sorted, 0.0, {}, lean));
        const double width = m_layering.vertices[box].width;
        const double reach = std::max(width / 2 - spacing::Corner, width / 4);
        const auto count = static_cast<double>(hops.size());
        // Fills the border with hops `pitch` apart, from `x` rightward.
        const auto fill = [&](std::span<const HopId> some, double x, double pitch) {
            for (const HopId hop : some) {
                m_ends[hop].*near = x;
                x += pitch;
            }
        };
        if (vertical.empty()) {
            const double pitch = std::min(spacing::BetweenEnds, 2 * reach / (count - 1));
            fill(m_sorted, centre - pitch * (count - 1) / 2, pitch);
            return;
        }
        // Parallel hops stand close, so that they are as far apart on both of their boxes and stay vertical.
        const double close = std::min(spacing::BetweenParallels, 2 * reach / count);
        const double half = close * static_cast<double>(vertical.size() - 1) / 2;
        fill(vertical, centre - half, close);
        const auto pitchFor = [&](std::span<const HopId> some) {
            return std::min(spacing::BetweenEnds, (reach - half) / std::max(static_cast<double>(some.size()), 1.0));
        };
        const auto left = std::span(m_sorted).first(vertical.data() - m_sorted.data());
        const auto right = std::span(m_sorted).subspan(left.size() + vertical.size());
        fill(left, centre - half - pitchFor(left) * static_cast<double>(left.size()), pitchFor(left));
        fill(right, centre + half + pitchFor(right), pitchFor(right));
    }

    [[nodiscard]] VertexId segmentOf(const Layering::Path& path) const
    {
        return m_layering.hops[HopId(path.first.index + 1)].upper;
    }
    [[nodiscard]] RankId gapOf(HopId hop) const
    {
        return RankId(m_layering.vertices[m_layering.hops[hop].upper].bottom);
    }
    [[nodiscard]] double travel(HopId hop) const { return std::abs(m_ends[hop].upper - m_ends[hop].lower); }
    /// Where the curves in a gap end, leaving room for arrowheads.
    [[nodiscard]] double floorOf(RankId gap) const { return m_bands[gap].bottom() + m_bands[gap].gap - spacing::Arrow; }

    double stackRanks()
    {
        for (const VertexId vertex : m_graph.vertices.ids()) {
            Band& band = m_bands[RankId(m_layering.vertices[vertex].top)];
            band.height = std::max(band.height, m_graph.vertices[vertex].size.height);
        }
        const auto widen = [&](HopId hop, double gap) {
            m_bands[gapOf(hop)].gap = std::max(m_bands[gapOf(hop)].gap, gap);
        };
        for (const Layering::Path& path : m_layering.paths) {
            for (const HopId hop : {path.first, path.last}) {
                // The frame's padding and title add to the gaps at its ports.
                const bool atPort = isPort(m_layering.vertices[m_layering.hops[hop].upper].kind) ||
                                    isPort(m_layering.vertices[m_layering.hops[hop].lower].kind);
                const double bend = bendRoom(travel(hop));
                if (path.runsBack())
                    widen(hop, std::ceil(turnDepth(travel(hop))) + 2 * spacing::Arrow);
                else
                    widen(hop, atPort ? spacing::Arrow + 1 + std::min(16.0, std::floor(2 * travel(hop))) + bend
                                      : spacing::BetweenRanks + bend);
            }
        }
        double y = 0;
        for (Band& band : m_bands) {
            band.top = y;
            y += band.height + (&band == &m_bands.back() ? 0 : std::max(band.gap, spacing::Arrow + 1));
            band.gap = y - band.bottom();
        }
        return y;
    }

    /// Boxes line up at the top of their rank, except that a source beside a tall frame stays near its users.
    [[nodiscard]] Rect boxOf(VertexId vertex) const
    {
        const Size size = m_graph.vertices[vertex].size;
        const Band& band = m_bands[RankId(m_layering.vertices[vertex].top)];
        const bool sinks = m_layering.above[vertex].empty() && band.height > 3 * size.height;
        const double top = sinks ? band.bottom() - size.height : band.top;
        const double left = m_xs[vertex] - size.width / 2;
        return {left, top, left + size.width, top + size.height};
    }

    void drawArc(ArcId arc)
    {
        const Layering::Path& path = m_layering.paths[arc];
        m_pen.start({m_ends[path.first].upper, m_drawing.boxes[m_graph.arcs[arc].from].bottom});
        if (path.runsBack()) {
            m_pen.lineTo(m_bands[gapOf(path.first)].bottom());
            m_pen.turnTo(m_ends[path.first].lower, turnDepth(travel(path.first)));
            m_pen.lineTo(floorOf(gapOf(path.last)));
            m_pen.turnTo(m_ends[path.last].lower, -turnDepth(travel(path.last)));
        } else {
            for (const HopId hop : IdRange<HopId>{path.first.index, path.last.index + 1}) {
                m_pen.lineTo(m_bands[gapOf(hop)].bottom());
                m_pen.bendTo({m_ends[hop].lower, floorOf(gapOf(hop))});
            }
        }
        m_pen.lineTo(m_drawing.boxes[m_graph.arcs[arc].to].top);
        m_pen.finish(m_drawing.routes);
    }

    const FlatGraph& m_graph;
    const Layering& m_layering;
    Column<VertexId, double> m_xs;
    Column<HopId, Ends> m_ends;
    Column<RankId, Band> m_bands;
    std::vector<HopId> m_sorted;
    Pen m_pen;
    FlatDrawing m_drawing;
};

} // namespace

FlatDrawing routeArcs(const FlatGraph& graph, const Layering& layering, Column<VertexId, double> xs,
                      const std::stop_token& stop)
{
    return Router(graph, layering, std::move(xs)).run(stop);
}

} // namespace fxlens::layered
