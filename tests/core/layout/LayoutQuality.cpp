#include "tests/core/layout/LayoutQuality.h"

#include <algorithm>
#include <cstdint>
#include <unordered_set>

namespace fxlens::quality {
namespace {

/// Lines closer than this touch, and an edge may enter a box by this much.
constexpr double Hair = 0.01;

/// A box, or one straight piece of an edge.
struct Item {
    Point a;
    Point b;
    std::size_t owner = 0;
    bool isBox = false;
    Rect bounds{std::min(a.x, b.x) - Hair, std::min(a.y, b.y) - Hair, std::max(a.x, b.x) + Hair,
                std::max(a.y, b.y) + Hair};
};

std::vector<Item> itemsOf(const std::vector<Rect>& boxes, const std::vector<Edge>& edges)
{
    std::vector<Item> items;
    for (std::size_t box = 0; box < boxes.size(); ++box)
        items.push_back({{boxes[box].left, boxes[box].top}, {boxes[box].right, boxes[box].bottom}, box, true});
    for (std::size_t edge = 0; edge < edges.size(); ++edge) {
        for (std::size_t at = 1; at < edges[edge].points.size(); ++at)
            items.push_back({edges[edge].points[at - 1], edges[edge].points[at], edge});
    }
    return items;
}

/// Sweeps down the drawing and counts the pairs of owners for which `meet` holds on some two of their items.
/// Boxes are passed before pieces of edges.
template <typename Meet>
std::size_t countPairs(std::vector<Item> items, Meet meet)
{
    std::sort(items.begin(), items.end(), [](const Item& a, const Item& b) { return a.bounds.top < b.bounds.top; });
    std::unordered_set<std::uint64_t> pairs;
    std::vector<Item> open;
    for (const Item& item : items) {
        for (std::size_t at = 0; at < open.size();) {
            if (open[at].bounds.bottom < item.bounds.top) {
                open[at] = open.back();
                open.pop_back();
                continue;
            }
            const Item& other = open[at++];
            if (!other.bounds.intersects(item.bounds))
                continue;
            const bool itemFirst = std::pair(!item.isBox, item.owner) < std::pair(!other.isBox, other.owner);
            const Item& first = itemFirst ? item : other;
            const Item& second = itemFirst ? other : item;
            if (meet(first, second))
                pairs.insert(std::uint64_t{first.owner} << 32 | second.owner);
        }
        open.push_back(item);
    }
    return pairs.size();
}

double side(const Item& line, Point point)
{
    return (line.b.x - line.a.x) * (point.y - line.a.y) - (line.b.y - line.a.y) * (point.x - line.a.x);
}

bool touches(const Item& line, Point point)
{
    const Point along{line.b.x - line.a.x, line.b.y - line.a.y};
    const Point away{point.x - line.a.x, point.y - line.a.y};
    const double squared = along.x * along.x + along.y * along.y;
    const double t = squared > 0 ? std::clamp((away.x * along.x + away.y * along.y) / squared, 0.0, 1.0) : 0;
    const Point miss{away.x - t * along.x, away.y - t * along.y};
    return miss.x * miss.x + miss.y * miss.y < Hair * Hair;
}

bool linesMeet(const Item& p, const Item& q)
{
    return (side(p, q.a) * side(p, q.b) < 0 && side(q, p.a) * side(q, p.b) < 0) || touches(p, q.a) || touches(p, q.b) ||
           touches(q, p.a) || touches(q, p.b);
}

Rect insideOf(const Item& box)
{
    return {box.a.x + 2 * Hair, box.a.y + 2 * Hair, box.b.x - 2 * Hair, box.b.y - 2 * Hair};
}

bool passesThrough(const Item& line, const Rect& box)
{
    const auto [least, most] = std::minmax({side(line, {box.left, box.top}), side(line, {box.right, box.top}),
                                            side(line, {box.left, box.bottom}), side(line, {box.right, box.bottom})});
    return box.intersects(line.bounds) && least < 0 && most > 0;
}

} // namespace

std::size_t crossingPairs(const std::vector<Edge>& edges)
{
    return countPairs(itemsOf({}, edges), [&](const Item& p, const Item& q) {
        const Edge& a = edges[p.owner];
        const Edge& b = edges[q.owner];
        return a.from != b.from && a.from != b.to && a.to != b.from && a.to != b.to && linesMeet(p, q);
    });
}

std::size_t overlappingBoxes(const std::vector<Rect>& boxes)
{
    return countPairs(itemsOf(boxes, {}),
                      [](const Item& p, const Item& q) { return insideOf(p).intersects(insideOf(q)); });
}

std::size_t edgesThroughBoxes(const std::vector<Rect>& boxes, const std::vector<Edge>& edges)
{
    return countPairs(itemsOf(boxes, edges), [](const Item& p, const Item& q) {
        return p.isBox && !q.isBox && passesThrough(q, insideOf(p));
    });
}

} // namespace fxlens::quality
