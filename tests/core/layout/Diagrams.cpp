#include "tests/core/layout/Diagrams.h"

#include "core/base/Text.h"
#include "core/layout/engine/Curve.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace fxlens::samples {
namespace {

Rect grown(const Rect& rect, double by)
{
    return {rect.left - by, rect.top - by, rect.right + by, rect.bottom + by};
}

bool holds(const Rect& outer, const Rect& inner)
{
    return outer.contains({inner.left, inner.top}) && outer.contains({inner.right, inner.bottom});
}

Column<BoxId, bool> findFrames(const Diagram& diagram)
{
    Column<BoxId, bool> isFrame(diagram.boxes.size());
    for (const Diagram::Box& box : diagram.boxes) {
        if (box.frame.valid())
            isFrame[box.frame] = true;
    }
    return isFrame;
}

/// A frame's title, or all of another box.
Rect solidPart(const Diagram& diagram, const Drawing& drawing, BoxId box)
{
    const Rect& rect = drawing.boxes[box];
    return {rect.left, rect.top, rect.left + diagram.boxes[box].size.width, rect.top + diagram.boxes[box].size.height};
}

bool isInside(const Diagram& diagram, BoxId box, BoxId frame)
{
    while (box.valid() && box != frame)
        box = diagram.boxes[box].frame;
    return box.valid();
}

std::string fault(std::string_view subject, std::size_t index, std::string_view what)
{
    return concat(subject, " ", std::to_string(index), " ", what);
}

/// Whether links from two different boxes share a stretch of a vertical line.
bool anyRunTogether(const std::vector<quality::Edge>& edges)
{
    struct Vertical {
        double x;
        double top;
        double bottom;
        std::size_t source;
    };
    std::vector<Vertical> lines;
    for (const quality::Edge& edge : edges) {
        for (std::size_t at = 1; at < edge.points.size(); ++at) {
            const Point a = edge.points[at - 1];
            const Point b = edge.points[at];
            if (std::abs(a.x - b.x) < 1e-6)
                lines.push_back({a.x, std::min(a.y, b.y), std::max(a.y, b.y), edge.from});
        }
    }
    std::ranges::sort(lines, {}, &Vertical::x);
    for (auto a = lines.begin(); a != lines.end(); ++a) {
        for (auto b = a + 1; b != lines.end() && b->x - a->x < 1e-3; ++b) {
            if (a->source != b->source && std::min(a->bottom, b->bottom) - std::max(a->top, b->top) > 1)
                return true;
        }
    }
    return false;
}

} // namespace

Diagram flatDiagram(int count, const Pairs& links)
{
    Diagram diagram;
    for (int box = 0; box < count; ++box)
        diagram.boxes.add({{110.0 + box * 37 % 150, box % 3 == 0 ? 50.0 : 34.0}});
    for (const auto& [from, to] : links)
        diagram.links.add({BoxId(from), BoxId(to)});
    return diagram;
}

Diagram randomDiagram(const Recipe& recipe, unsigned seed)
{
    std::mt19937 random(seed);
    const auto below = [&](std::size_t limit) { return random() % limit; };
    const auto anySize = [&] {
        return Size{110 + static_cast<double>(below(1500)) / 10, 34 + static_cast<double>(below(47))};
    };
    Diagram diagram;
    std::vector<BoxId> leaves;
    BoxId frame;
    while (std::ssize(leaves) < recipe.boxes) {
        while (recipe.nested && below(5) == 0)
            frame = diagram.boxes.add({anySize(), frame});
        leaves.push_back(diagram.boxes.add({anySize(), frame}));
        while (frame.valid() && below(3) == 0)
            frame = diagram.boxes[frame].frame;
    }
    for (int link = 0; link < recipe.links; ++link) {
        std::size_t from = below(leaves.size() - 1);
        std::size_t to = std::min(from + 1 + below(recipe.reach), leaves.size() - 1);
        if (recipe.cyclic && below(5) == 0)
            std::swap(from, to);
        if (recipe.cyclic && below(20) == 0)
            to = from;
        diagram.links.add({leaves[from], leaves[to], below(8) == 0});
    }
    return diagram;
}

std::vector<quality::Edge> edgesOf(const Diagram& diagram, const Drawing& drawing)
{
    std::vector<quality::Edge> edges;
    for (const LinkId link : diagram.links.ids())
        edges.push_back({diagram.links[link].from.index, diagram.links[link].to.index, flatten(drawing.routes[link])});
    return edges;
}

std::string firstFault(const Diagram& diagram, const Drawing& drawing, double tolerance)
{
    if (drawing.boxes.size() != diagram.boxes.size() || drawing.routes.rowCount() != diagram.links.size())
        return "boxes or routes are missing";
    const Rect page = grown({0, 0, drawing.size.width, drawing.size.height}, tolerance);
    const auto isFrame = findFrames(diagram);
    std::vector<std::vector<Rect>> scopes(diagram.boxes.size() + 1);
    for (const BoxId box : diagram.boxes.ids()) {
        const Rect& rect = drawing.boxes[box];
        const Rect solid = solidPart(diagram, drawing, box);
        const BoxId frame = diagram.boxes[box].frame;
        if (!holds(grown(rect, tolerance), solid) || (!isFrame[box] && !holds(grown(solid, tolerance), rect)))
            return fault("box", box.index, "has the wrong size");
        if (!holds(frame.valid() ? drawing.boxes[frame] : page, rect))
            return fault("box", box.index, "sticks out");
        scopes[frame.valid() ? frame.index : diagram.boxes.size()].push_back(rect);
        if (isFrame[box])
            scopes[box.index].push_back(solid);
    }
    for (std::size_t scope = 0; scope < scopes.size(); ++scope) {
        if (quality::overlappingBoxes(scopes[scope]) > 0)
            return fault("scope", scope, "holds boxes that overlap");
    }

    const auto onBorder = [&](Point point, BoxId box) {
        return grown(drawing.boxes[box], tolerance).contains(point) &&
               !grown(drawing.boxes[box], -tolerance).contains(point);
    };
    for (const LinkId link : diagram.links.ids()) {
        const auto route = drawing.routes[link];
        if (route.size() < 4 || route.size() % 3 != 1)
            return fault("link", link.index, "is not made of cubic curves");
        if (!onBorder(route.front(), diagram.links[link].from) || !onBorder(route.back(), diagram.links[link].to))
            return fault("link", link.index, "misses its boxes");
        if (!std::ranges::all_of(flatten(route), [&](Point point) { return page.contains(point); }))
            return fault("link", link.index, "leaves the drawing");
    }
    return {};
}

std::string firstRoutingFault(const Diagram& diagram, const Drawing& drawing)
{
    const auto same = [](double a, double b) { return std::abs(a - b) < 1e-3; };
    const auto edges = edgesOf(diagram, drawing);
    for (const LinkId link : diagram.links.ids()) {
        const auto route = drawing.routes[link];
        if (!same(route[0].y, drawing.boxes[diagram.links[link].from].bottom) || route[1].y <= route[0].y)
            return fault("link", link.index, "does not leave the bottom of its source");
        const Point tip = route.back();
        const Point tail = route[route.size() - 4];
        if (!same(tip.y, drawing.boxes[diagram.links[link].to].top) || !same(tail.x, tip.x) || tip.y - tail.y < 7)
            return fault("link", link.index, "does not go straight into the top of its target");
        for (std::size_t at = 3; at + 1 < route.size(); at += 3) {
            const Point in{route[at].x - route[at - 1].x, route[at].y - route[at - 1].y};
            const Point out{route[at + 1].x - route[at].x, route[at + 1].y - route[at].y};
            if (std::abs(std::atan2(in.x * out.y - in.y * out.x, in.x * out.x + in.y * out.y)) > 0.01)
                return fault("link", link.index, "has a corner");
        }
    }

    const auto isFrame = findFrames(diagram);
    std::vector<Rect> solids;
    for (const BoxId box : diagram.boxes.ids()) {
        solids.push_back(solidPart(diagram, drawing, box));
        if (!isFrame[box])
            continue;
        auto strangers = edges;
        std::erase_if(strangers, [&](const quality::Edge& edge) {
            return isInside(diagram, BoxId(edge.from), box) || isInside(diagram, BoxId(edge.to), box);
        });
        if (quality::edgesThroughBoxes({drawing.boxes[box]}, strangers) > 0)
            return fault("frame", box.index, "is crossed by a link that has no end in it");
    }
    if (quality::edgesThroughBoxes(solids, edges) > 0)
        return "a link runs through a box or a title";
    return anyRunTogether(edges) ? "two links run on top of each other" : "";
}

} // namespace fxlens::samples
