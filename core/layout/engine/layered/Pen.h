#pragma once

#include "core/layout/engine/layered/FlatGraph.h"

#include <cmath>

namespace fxlens::layered {

/// Draws routes as cubic curves. Vertical lines that follow one another become one.
class Pen
{
public:
    void start(Point point)
    {
        m_points.assign(1, point);
        m_onLine = false;
    }

    /// Goes straight up or down.
    void lineTo(double y)
    {
        if (std::abs(y - m_points.back().y) < Hair)
            return;
        if (m_onLine)
            m_points.resize(m_points.size() - 3);
        const Point from = m_points.back();
        const double third = (y - from.y) / 3;
        m_points.insert(m_points.end(), {{from.x, from.y + third}, {from.x, y - third}, {from.x, y}});
        m_onLine = true;
    }

    /// An S that starts and ends vertically. Two between the same heights cross only if their ends swap sides.
    void bendTo(Point to)
    {
        const Point from = m_points.back();
        const double middle = (from.y + to.y) / 2;
        curveTo({from.x, middle}, {to.x, middle}, to);
    }

    /// A U that reaches `depth` downward, or upward if that is negative, and comes back to the same height.
    void turnTo(double x, double depth)
    {
        const Point from = m_points.back();
        const double radius = std::copysign(std::min(std::abs(depth), std::abs(x - from.x) / 2), x - from.x);
        const double middle = (from.x + x) / 2;
        const double far = from.y + depth;
        const double shoulder = from.y + depth * 0.7;
        curveTo({from.x, shoulder}, {from.x + radius * 0.6, far}, {middle, far});
        curveTo({x - radius * 0.6, far}, {x, shoulder}, {x, from.y});
    }

    /// Goes on along a route, moved by `shift`, whose start is straight below the pen.
    void follow(std::span<const Point> route, Point shift)
    {
        lineTo(route.front().y + shift.y);
        for (std::size_t at = 1; at + 2 < route.size(); at += 3)
            curveTo(moved(route[at], shift), moved(route[at + 1], shift), moved(route[at + 2], shift));
    }

    /// Adds what was drawn since `start` to `routes` as the next row.
    template <typename IdType>
    void finish(Rows<IdType, Point>& routes) const
    {
        for (const Point point : m_points)
            routes.append(point);
        routes.endRow();
    }

private:
    /// Differences below this are rounding errors.
    static constexpr double Hair = 1e-4;

    void curveTo(Point first, Point second, Point to)
    {
        if (std::abs(to.x - m_points.back().x) < Hair) {
            lineTo(to.y);
            return;
        }
        m_points.insert(m_points.end(), {first, second, to});
        m_onLine = false;
    }

    std::vector<Point> m_points;
    bool m_onLine = false;
};

} // namespace fxlens::layered
