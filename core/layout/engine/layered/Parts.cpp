#include "core/layout/engine/layered/Phases.h"

#include "core/base/Error.h"
#include "core/layout/engine/layered/Spacing.h"

#include <algorithm>
#include <cmath>

namespace fxlens::layered {
namespace {

using PartId = Id<struct PartTag>;

struct Part {
    Size size;
    Point corner;
    double headroom = 0; ///< Between its entries, if it has any, and its first box.
    bool hasPorts = false;
    bool hasArcs = false;
};

FlatDrawing drawConnected(const FlatGraph& graph, const std::stop_token& stop)
{
    const Column<ArcId, bool> back = findBackArcs(graph);
    throwIfStopped(stop);
    const Layering layering = makeLayering(graph, back, rankVertices(graph, back, stop));
    const Positions positions = orderVertices(layering, stop);
    return routeArcs(graph, layering, placeVertices(layering, positions, stop), stop);
}

double headroomOf(const FlatGraph& graph, const FlatDrawing& drawing)
{
    double top = drawing.size.height;
    bool hasEntries = false;
    for (const VertexId vertex : graph.vertices.ids()) {
        if (graph.vertices[vertex].kind == Kind::Entry)
            hasEntries = true;
        else
            top = std::min(top, drawing.boxes[vertex].top);
    }
    return hasEntries ? top : 0;
}

/// Numbers the parts in the order of their first vertices, and returns how many there are.
std::size_t findParts(const FlatGraph& graph, Column<VertexId, PartId>& partOf)
{
    Column<VertexId, VertexId> leader;
    for (const VertexId vertex : graph.vertices.ids())
        leader.add(vertex);
    const auto find = [&](VertexId vertex) {
        while (leader[vertex] != vertex)
            vertex = leader[vertex] = leader[leader[vertex]];
        return vertex;
    };
    for (const FlatGraph::Arc& arc : graph.arcs) {
        const VertexId from = find(arc.from);
        const VertexId to = find(arc.to);
        leader[std::max(from, to)] = std::min(from, to);
    }
    std::size_t count = 0;
    for (const VertexId vertex : graph.vertices.ids())
        partOf.add(find(vertex) == vertex ? PartId(count++) : partOf[find(vertex)]);
    return count;
}

/// Gives each part its corner and returns the size of the whole. Parts with ports need the room above and below
/// them, so they stand in a row, and so does one that dwarfs the rest. The others fill shelves to the right, aiming
/// at the shape of a screen.
Size pack(Column<PartId, Part>& parts)
{
    constexpr double Aspect = 1.6;
    const auto margin = [](const Part& part) { return part.hasArcs ? spacing::BetweenParts : spacing::BetweenBoxes; };
    const auto areaOf = [&](const Part& part) {
        return (part.size.width + margin(part)) * (part.size.height + margin(part));
    };
    double area = 0;
    double top = 0; // Parts without entries start level with the first box of the others.
    for (const Part& part : parts) {
        area += areaOf(part);
        if (part.headroom > 0 && (top == 0 || part.headroom < top))
            top = part.headroom;
    }

    Size whole;
    double left = 0;
    const auto put = [&](Part& part, Point corner) {
        part.corner = corner;
        whole = {std::max(whole.width, corner.x + part.size.width),
                 std::max(whole.height, corner.y + part.size.height)};
    };
    std::vector<Part*> loose;
    double looseArea = 0;
    for (Part& part : parts) {
        if (part.hasPorts || (part.hasArcs && areaOf(part) > area / 2)) {
            put(part, {left, part.headroom > 0 ? 0 : top});
            left += part.size.width + margin(part);
        } else {
            loose.push_back(&part);
            looseArea += areaOf(part);
        }
    }

    // Parts of about the same height share shelves, and keep their program order.
    const auto heightClass = [](const Part* part) { return std::ilogb(std::max(part->size.height, 64.0)); };
    std::ranges::stable_sort(loose, std::greater(), heightClass);
    double shelfWidth = std::sqrt(looseArea * Aspect);
    if (whole.height > 0)
        shelfWidth = std::min(shelfWidth, std::max(looseArea / whole.height, shelfWidth / 2));
    Point next{left, top};
    double nextShelf = 0;
    for (Part* part : loose) {
        if (next.x > left && next.x - left + part->size.width / 2 > shelfWidth)
            next = {left, nextShelf};
        put(*part, next);
        next.x += part->size.width + margin(*part);
        nextShelf = std::max(nextShelf, next.y + part->size.height + margin(*part));
    }
    return whole;
}

} // namespace

FlatDrawing drawParts(const FlatGraph& graph, const std::stop_token& stop)
{
    Column<VertexId, PartId> partOf;
    Column<PartId, Part> parts(findParts(graph, partOf));
    if (parts.size() == 1 && !graph.arcs.empty())
        return drawConnected(graph, stop);

    const auto members = groupIds(partOf, parts.size(), [](PartId part) { return part; });
    const auto arcs = groupIds(graph.arcs, parts.size(), [&](const FlatGraph::Arc& arc) { return partOf[arc.from]; });
    FlatDrawing whole;
    whole.boxes.resize(graph.vertices.size());
    Column<VertexId, VertexId> localId(graph.vertices.size());
    std::vector<std::pair<ArcId, Point>> points;
    for (const PartId id : parts.ids()) {
        throwIfStopped(stop);
        Part& part = parts[id];
        part.hasArcs = !arcs[id].empty();
        if (!part.hasArcs) {
            part.size = graph.vertices[members[id].front()].size;
            whole.boxes[members[id].front()] = {0, 0, part.size.width, part.size.height};
            continue;
        }
        FlatGraph piece;
        for (const VertexId vertex : members[id]) {
            localId[vertex] = piece.vertices.add(graph.vertices[vertex]);
            part.hasPorts |= isPort(graph.vertices[vertex].kind);
        }
        for (const ArcId arc : arcs[id]) {
            FlatGraph::Arc& copy = piece.arcs.emplace_back(graph.arcs[arc]);
            copy.from = localId[copy.from];
            copy.to = localId[copy.to];
        }
        const FlatDrawing drawing = drawConnected(piece, stop);
        part.size = drawing.size;
        part.headroom = headroomOf(piece, drawing);
        for (const VertexId vertex : members[id])
            whole.boxes[vertex] = drawing.boxes[localId[vertex]];
        for (const ArcId arc : piece.arcs.ids()) {
            for (const Point point : drawing.routes[arc])
                points.emplace_back(arcs[id][arc.index], point);
        }
    }

    whole.size = pack(parts);
    for (const VertexId vertex : graph.vertices.ids())
        whole.boxes[vertex] = moved(whole.boxes[vertex], parts[partOf[vertex]].corner);
    for (auto& [arc, point] : points)
        point = moved(point, parts[partOf[graph.arcs[arc].from]].corner);
    whole.routes = {graph.arcs.size(), points};
    return whole;
}

} // namespace fxlens::layered
