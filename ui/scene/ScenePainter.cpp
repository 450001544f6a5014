#include "ui/scene/ScenePainter.h"

#include "ui/scene/BoxPainter.h"
#include "ui/scene/FarPainter.h"
#include "ui/scene/LinkPainter.h"
#include "ui/scene/NotePainter.h"

#include <QPainter>

namespace fxlens {
namespace {

/// Boxes closer together than this many pixels are painted as one.
constexpr double Grain = 2;

/// Outer frames come first.
std::vector<BoxId> visibleBoxes(const SpatialIndex& index, const PaintContext& context, double leastPixels)
{
    constexpr double Border = 8;
    const double least = context.exact ? 0 : leastPixels / context.camera.scale;
    std::vector<BoxId> boxes;
    index.query(grown(context.camera.area(), Border), least, [&](const SpatialIndex::Item& item) {
        if (item.bounds.height() >= least)
            boxes.emplace_back(item.id);
    });
    std::sort(boxes.begin(), boxes.end());
    return boxes;
}

/// From afar, boxes are plain patches in the colours of their categories.
void paintPatches(const PaintContext& context)
{
    const double pixel = 1 / context.camera.scale;
    context.painter.setRenderHint(QPainter::Antialiasing, false);
    context.scene.layout().boxIndex.query(context.camera.area(), Grain * pixel, [&](const SpatialIndex::Item& item) {
        const Category* category = context.scene.categoryOf(BoxId(item.id));
        QRectF patch = context.camera.local(item.bounds);
        patch.setSize(patch.size().expandedTo({pixel, pixel}));
        const Scene::Extras* extras = context.scene.extrasOf(BoxId(item.id));
        context.painter.fillRect(patch, extras && extras->marker ? context.theme.colour(*extras->marker)
                                        : category               ? context.theme.colour(category->hue)
                                                                 : context.theme.link);
    });
    context.painter.setRenderHint(QPainter::Antialiasing, true);
}

/// Findings, search hits and the selection keep a visible size however far out the view is.
void paintBeacons(const PaintContext& context)
{
    constexpr double Radius = 3.5;
    const Rect area = context.camera.area();
    QPointF last(-100, -100);
    const auto beacon = [&](BoxId box, const QColor& colour) {
        const Point centre = context.scene.layout().drawing.boxes[box].centre();
        if (!area.contains(centre) || (context.camera.toPixel(centre) - last).manhattanLength() < 2 * Radius)
            return;
        last = context.camera.toPixel(centre);
        context.painter.setBrush(colour);
        context.painter.drawEllipse(context.camera.local(centre), Radius / context.camera.scale,
                                    Radius / context.camera.scale);
    };
    context.painter.setPen(Qt::NoPen);
    for (const BoxId box : context.highlight.searchHits.ids()) {
        if (context.highlight.searchHits[box] > 0)
            beacon(box, context.theme.colour(Hue::Yellow));
    }
    for (const BoxId box : context.scene.flaggedBoxes())
        beacon(box, context.theme.colour(context.scene.extrasOf(box)->worst->severity));
    last = {-100, -100};
    if (context.highlight.selected.valid())
        beacon(context.highlight.selected, context.theme.accent);
}

} // namespace

void paintScene(const PaintContext& context)
{
    QPainter& painter = context.painter;
    const Layout& layout = context.scene.layout();
    painter.save();
    painter.setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
    const QTransform pixels = painter.transform();
    painter.scale(context.camera.scale, context.camera.scale);

    const std::vector<BoxId> frames = visibleBoxes(layout.frameIndex, context, 4 * Grain);
    const std::vector<BoxId> boxes =
        context.showsShapes() ? visibleBoxes(layout.boxIndex, context, 0) : std::vector<BoxId>();
    BoxPainter near(context);
    for (const BoxId frame : frames)
        near.paint(frame);
    if (context.showsShapes())
        paintContours(context);
    paintLinks(context);
    paintLeaders(context);
    if (context.showsText()) {
        for (const BoxId box : boxes)
            near.paint(box);
        for (const LinkId link : context.scene.styledLinks())
            near.paintLinkLabel(link);
        paintContourLabels(context);
    } else {
        if (!context.showsShapes()) {
            paintPatches(context);
            paintBeacons(context);
        }
        painter.save();
        painter.setTransform(pixels);
        paintFarBoxes(context, boxes);
        if (context.camera.showsNames())
            paintFarLabels(context, frames, boxes);
        else
            paintLandmarks(context, frames);
        painter.restore();
    }
    paintNotes(context);
    painter.restore();
}

} // namespace fxlens
