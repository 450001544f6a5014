#pragma once

#include "ui/scene/Scene.h"
#include "ui/scene/Theme.h"

#include <QRectF>

class QPainter;

namespace fxlens {

/// The part of a drawing that is painted, and how large. Positions stay doubles until `origin` is taken off them,
/// because QPainter loses precision far from zero.
struct Camera {
    /// The least scale for each level of detail, the last being across and with the stretch.
    static constexpr double TextScale = 0.7;
    static constexpr double ShapeScale = 0.2;
    static constexpr double NameScale = 0.3;

    Point origin;     ///< The point of the drawing at the top left of the picture.
    double scale = 1; ///< Pixels of the picture for each unit of the drawing.
    QSizeF size;      ///< Of the picture, in pixels.
    /// How much wider than `scale` says. Models are deep and narrow, and this leaves room for names from afar.
    double stretch = 1;

    [[nodiscard]] Rect area() const
    {
        return {origin.x, origin.y, origin.x + size.width() / scale / stretch, origin.y + size.height() / scale};
    }
    [[nodiscard]] Point toDrawing(QPointF pixel) const
    {
        return {origin.x + pixel.x() / scale / stretch, origin.y + pixel.y() / scale};
    }
    [[nodiscard]] QPointF toPixel(Point point) const { return local(point) * scale; }
    [[nodiscard]] QRectF toPixels(const Rect& rect) const
    {
        return {toPixel({rect.left, rect.top}), toPixel({rect.right, rect.bottom})};
    }
    /// Whether each box has room for its name, at a size that can be read.
    [[nodiscard]] bool showsNames() const { return scale >= ShapeScale && scale * stretch >= NameScale; }
    /// In units of the drawing, from `origin`: the coordinates that the painters hand to QPainter.
    [[nodiscard]] QPointF local(Point point) const { return {(point.x - origin.x) * stretch, point.y - origin.y}; }
    [[nodiscard]] QRectF local(const Rect& rect) const
    {
        return {local(Point{rect.left, rect.top}), QSizeF(rect.width() * stretch, rect.height())};
    }
};

/// What the user is pointing at. Exports have none.
struct Highlight {
    BoxId selected;
    BoxId hovered;
    NodeId selectedChip;
    std::vector<BoxId> alsoSelected; ///< In rising order.
    std::optional<std::size_t> selectedNote;
    Point noteShift;                         ///< How far that note has been dragged.
    Column<BoxId, std::uint32_t> searchHits; ///< The number on or in each box. Empty without a search.

    [[nodiscard]] bool selects(BoxId box) const
    {
        return box == selected || std::binary_search(alsoSelected.begin(), alsoSelected.end(), box);
    }
};

/// All that the painters of one picture share.
struct PaintContext {
    QPainter& painter;
    const Scene& scene;
    const Theme& theme;
    const Camera& camera;
    const Highlight& highlight;
    bool exact; ///< Every detail at any scale, and each link as one path: for files. Otherwise what the eye can see.
    bool tooltipsHaveSource = false; ///< For an engine that keeps tooltips.

    /// Whether all the text of the drawing is large enough to read.
    [[nodiscard]] bool showsText() const { return exact || camera.scale >= Camera::TextScale; }
    /// Whether corners, borders and arrowheads are large enough to matter.
    [[nodiscard]] bool showsShapes() const { return exact || camera.scale >= Camera::ShapeScale; }
};

/// Paints a scene, without a background. This is the only painting code for graphs: the canvas, the minimap and the
/// exports all call it. Unless `exact`, its cost follows what is visible.
void paintScene(const PaintContext& context);

} // namespace fxlens
