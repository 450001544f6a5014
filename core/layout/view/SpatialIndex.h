#pragma once

#include "core/layout/engine/Geometry.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace fxlens {

/// Finds the rectangles in an area. It is a packed R-tree: built once, in O(n log n), and never changed.
class SpatialIndex
{
public:
    struct Item {
        Rect bounds;
        std::uint32_t id = 0;
        std::uint32_t part = 0;
    };

    SpatialIndex() = default;
    explicit SpatialIndex(std::vector<Item> items);

    /// Calls `visit(item)` for each item that touches `area`. Where a whole branch fits within `grain` both ways, it
    /// calls `visit` once, with the branch's bounds and first item, so that the cost follows what can be seen.
    template <typename Visit>
    void query(const Rect& area, double grain, Visit&& visit) const
    {
        if (!m_levels.empty())
            descend(m_levels.size() - 1, 0, area, grain, visit);
    }

private:
    static constexpr std::size_t Fanout = 8;

    template <typename Visit>
    void descend(std::size_t level, std::size_t first, const Rect& area, double grain, Visit& visit) const
    {
        const std::vector<Item>& items = m_levels[level];
        for (std::size_t at = first; at < std::min(first + Fanout, items.size()); ++at) {
            const Rect& bounds = items[at].bounds;
            if (bounds.left > area.right || bounds.right < area.left || bounds.top > area.bottom ||
                bounds.bottom < area.top)
                continue;
            if (level == 0 || (bounds.width() < grain && bounds.height() < grain))
                visit(items[at]);
            else
                descend(level - 1, at * Fanout, area, grain, visit);
        }
    }

    std::vector<std::vector<Item>> m_levels; ///< The items, then each level of branches above them.
};

/// The smallest rectangle that holds both.
[[nodiscard]] inline Rect united(const Rect& a, const Rect& b)
{
    return {std::min(a.left, b.left), std::min(a.top, b.top), std::max(a.right, b.right), std::max(a.bottom, b.bottom)};
}

/// The smallest rectangle that holds the points, of which there is at least one.
[[nodiscard]] inline Rect boundsOf(std::span<const Point> points)
{
    Rect bounds{points[0].x, points[0].y, points[0].x, points[0].y};
    for (const Point point : points)
        bounds = united(bounds, {point.x, point.y, point.x, point.y});
    return bounds;
}

[[nodiscard]] inline Rect grown(const Rect& rect, double margin)
{
    return {rect.left - margin, rect.top - margin, rect.right + margin, rect.bottom + margin};
}

/// The point on or in `rect` that is nearest to `point`.
[[nodiscard]] inline Point nearestPoint(const Rect& rect, Point point)
{
    return {std::clamp(point.x, rect.left, rect.right), std::clamp(point.y, rect.top, rect.bottom)};
}

} // namespace fxlens
