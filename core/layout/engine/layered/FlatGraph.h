#pragma once

#include "core/base/Id.h"
#include "core/base/Rows.h"
#include "core/layout/engine/Geometry.h"

namespace fxlens::layered {

using VertexId = Id<struct VertexTag>;
using ArcId = Id<struct ArcTag>;

enum class Kind : std::uint8_t { Box, Frame, Entry, Exit, Segment, Turn };

[[nodiscard]] constexpr bool isSolid(Kind kind)
{
    return kind == Kind::Box || kind == Kind::Frame;
}

[[nodiscard]] constexpr bool isPort(Kind kind)
{
    return kind == Kind::Entry || kind == Kind::Exit;
}

/// A scope or one of its parts: a graph without nesting, in which a frame is a box with ends at fixed places.
struct FlatGraph {
    struct Vertex {
        Size size;
        Kind kind = Kind::Box;
    };

    struct Arc {
        VertexId from;
        VertexId to;
        double fromOffset = 0; ///< On a frame, how far right of its centre the arc leaves.
        double toOffset = 0;   ///< On a frame, how far right of its centre the arc enters.
        bool preferBack = false;
    };

    Column<VertexId, Vertex> vertices; ///< In program order.
    Column<ArcId, Arc> arcs;           ///< The arcs into one vertex are in argument order.
};

/// A drawing with its top left corner at (0, 0). Nothing lies above an entry or below an exit.
struct FlatDrawing {
    Size size;
    Column<VertexId, Rect> boxes;
    Rows<ArcId, Point> routes;
};

[[nodiscard]] inline Point moved(Point point, Point by)
{
    return {point.x + by.x, point.y + by.y};
}

[[nodiscard]] inline Rect moved(const Rect& rect, Point by)
{
    return {rect.left + by.x, rect.top + by.y, rect.right + by.x, rect.bottom + by.y};
}

/// Lists the ids of `items` in `rowCount` rows, each in the row that `rowOf(item)` names.
template <typename ItemId, typename Item, typename RowOf>
[[nodiscard]] auto groupIds(const Column<ItemId, Item>& items, std::size_t rowCount, RowOf rowOf)
{
    using RowId = decltype(rowOf(items.front()));
    std::vector<std::pair<RowId, ItemId>> entries;
    entries.reserve(items.size());
    for (const ItemId id : items.ids())
        entries.emplace_back(rowOf(items[id]), id);
    return Rows<RowId, ItemId>(rowCount, entries);
}

} // namespace fxlens::layered
