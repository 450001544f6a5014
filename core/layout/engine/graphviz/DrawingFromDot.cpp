#include "core/layout/engine/graphviz/DotText.h"

#include "core/base/Error.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

namespace fxlens::dot {
namespace {

/// The value of `name` in a list of attributes, without its quotes. Empty if there is none.
std::string_view attribute(std::string_view list, std::string_view name)
{
    const std::string key = concat(name, "=");
    std::size_t at = list.find(key);
    while (at != std::string_view::npos && at > 0 && isWordChar(list[at - 1]))
        at = list.find(key, at + 1);
    if (at == std::string_view::npos)
        return {};
    std::string_view value = list.substr(at + key.size());
    const bool quoted = consume(value, "\"");
    return value.substr(0, value.find_first_of(quoted ? "\"" : ", \t\n"));
}

/// Pairs of numbers as points, with y growing downward. `dot` may break a long value anywhere, even inside a number.
std::vector<Point> pointsIn(std::string_view value)
{
    std::string text(value);
    std::erase_if(text, [](char c) { return c == '\\' || c == '\n'; });
    std::vector<double> numbers;
    const char* const end = text.data() + text.size();
    for (const char* at = text.data(); at < end;) {
        double number = 0;
        const auto [next, error] = std::from_chars(at, end, number);
        if (error != std::errc() || !std::isfinite(number))
            return {};
        numbers.push_back(number);
        at = next == end ? end : next + 1;
    }
    std::vector<Point> points;
    for (std::size_t at = 0; at + 1 < numbers.size(); at += 2)
        points.push_back({numbers[at], -numbers[at + 1]});
    return points;
}

/// The number in an id such as `b3`, if it has that prefix and is below `count`.
std::optional<std::size_t> indexIn(std::string_view id, std::string_view prefix, std::size_t count)
{
    const auto index = consume(id, prefix) ? toInteger(id) : std::nullopt;
    if (!index || *index < 0 || static_cast<std::size_t>(*index) >= count)
        return std::nullopt;
    return *index;
}

std::optional<Rect> rectIn(std::string_view list, Size size)
{
    if (const auto corners = pointsIn(attribute(list, "bb")); corners.size() == 2)
        return Rect{corners[0].x, corners[1].y, corners[1].x, corners[0].y};
    if (const auto centre = pointsIn(attribute(list, "pos")); centre.size() == 1) {
        const auto [x, y] = centre.front();
        return Rect{x - size.width / 2, y - size.height / 2, x + size.width / 2, y + size.height / 2};
    }
    return std::nullopt;
}

std::vector<Point> straightRoute(const Rect& from, const Rect& to)
{
    const Point start{from.centre().x, from.top < to.top ? from.bottom : from.top};
    const Point end{to.centre().x, from.top < to.top ? to.top : to.bottom};
    return {start, start, end, end};
}

void moveToOrigin(Drawing& drawing)
{
    Rect bounds = drawing.boxes.front();
    const auto include = [&](Point point) {
        bounds = {std::min(bounds.left, point.x), std::min(bounds.top, point.y), std::max(bounds.right, point.x),
                  std::max(bounds.bottom, point.y)};
    };
    for (const Rect& box : drawing.boxes) {
        include({box.left, box.top});
        include({box.right, box.bottom});
    }
    std::ranges::for_each(drawing.routes.items(), include);
    for (Rect& box : drawing.boxes)
        box = {box.left - bounds.left, box.top - bounds.top, box.right - bounds.left, box.bottom - bounds.top};
    for (const LinkId link : IdRange<LinkId>{0, drawing.routes.rowCount()}) {
        for (Point& point : drawing.routes[link])
            point = {point.x - bounds.left, point.y - bounds.top};
    }
    drawing.size = {bounds.width(), bounds.height()};
}

} // namespace

Drawing readDrawing(std::string_view output, const Diagram& diagram, const Column<LinkId, bool>& reversed)
{
    Column<BoxId, std::optional<Rect>> boxes(diagram.boxes.size());
    Column<LinkId, std::vector<Point>> routes(diagram.links.size());
    // No value holds a bracket, and every list of interest names its owner.
    for (const std::string_view statement : split(output, ']')) {
        const std::string_view list = afterLast(statement, '[');
        const std::string_view id = attribute(list, "id");
        if (const auto box = indexIn(id, "b", boxes.size()))
            boxes[BoxId(*box)] = rectIn(list, diagram.boxes[BoxId(*box)].size);
        else if (const auto link = indexIn(id, "l", routes.size()))
            routes[LinkId(*link)] = pointsIn(attribute(list, "pos"));
    }

    Drawing drawing;
    for (const std::optional<Rect>& box : boxes) {
        if (!box)
            throw Error("dot left a node out of its drawing");
        drawing.boxes.add(*box);
    }
    for (const LinkId link : routes.ids()) {
        std::vector<Point>& route = routes[link];
        if (route.size() < 4 || route.size() % 3 != 1)
            route = straightRoute(drawing.boxes[diagram.links[link].from], drawing.boxes[diagram.links[link].to]);
        else if (reversed[link])
            std::ranges::reverse(route);
        for (const Point point : route)
            drawing.routes.append(point);
        drawing.routes.endRow();
    }
    moveToOrigin(drawing);
    return drawing;
}

} // namespace fxlens::dot
