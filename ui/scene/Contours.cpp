#include "ui/scene/Contours.h"

#include "ui/scene/Label.h"
#include "ui/scene/LinkPainter.h"
#include "ui/scene/QtText.h"
#include "ui/scene/ScenePainter.h"

#include <QPainter>
#include <QPainterPath>

namespace fxlens {
namespace {

constexpr int Levels = 3;
constexpr double WidestMargin = 11;

double marginOf(const Contour& contour)
{
    return 6 + 2.5 * contour.level;
}

/// The wider ones come first, so that those inside them stay visible.
std::vector<const Contour*> visibleContours(const PaintContext& context)
{
    const Contours& contours = context.scene.contours();
    std::vector<const Contour*> visible;
    contours.index.query(context.camera.area(), 0,
                         [&](const SpatialIndex::Item& item) { visible.push_back(&contours.all[item.id]); });
    std::sort(visible.begin(), visible.end(),
              [](const Contour* a, const Contour* b) { return std::tie(b->level, a) < std::tie(a->level, b); });
    return visible;
}

/// A halo around each box that is in view, and a corridor along each link.
std::vector<QPainterPath> shapesOf(const Contour& contour, const PaintContext& context)
{
    const Drawing& drawing = context.scene.layout().drawing;
    const double margin = marginOf(contour);
    const Rect area = grown(context.camera.area(), WidestMargin);
    std::vector<QPainterPath> shapes;
    for (const BoxId box : contour.boxes) {
        if (area.intersects(drawing.boxes[box]))
            shapes.emplace_back().addRoundedRect(context.camera.local(grown(drawing.boxes[box], margin)), 6 + margin,
                                                 6 + margin);
    }
    const QPainterPathStroker stroker(QPen(Qt::black, 2 * margin + 4, Qt::SolidLine, Qt::FlatCap, Qt::RoundJoin));
    for (const LinkId link : contour.links) {
        if (area.intersects(boundsOf(drawing.routes[link])))
            shapes.push_back(stroker.createStroke(pathOf(drawing.routes[link], context.camera)));
    }
    return shapes;
}

} // namespace

Contours findContours(const Layout& layout, std::span<const Outline> outlines)
{
    if (outlines.empty())
        return {};
    const FoldedView& view = layout.view;
    std::vector<std::pair<BoxId, LinkId>> ends;
    for (const LinkId link : view.links.ids())
        ends.emplace_back(view.links[link].to, link);
    const Rows<BoxId, LinkId> linksInto(view.boxes.size(), ends);

    Contours contours;
    std::vector<SpatialIndex::Item> items;
    Column<BoxId, const Outline*> latest(view.boxes.size(), nullptr);
    Column<BoxId, int> nextLevel(view.boxes.size(), 0);
    for (const Outline& outline : outlines) {
        Contour contour{&outline};
        for (const NodeId node : outline.nodes) {
            const BoxId box = view.boxOfNode[node];
            if (!box.valid() || view.boxes[box].entry.node != node || view.boxes[box].isBundle())
                continue;
            latest[box] = &outline;
            contour.boxes.push_back(box);
            contour.level = std::max(contour.level, nextLevel[box]);
        }
        if (contour.boxes.empty())
            continue;
        Rect bounds = layout.drawing.boxes[contour.boxes.front()];
        for (const BoxId box : contour.boxes) {
            nextLevel[box] = std::min(contour.level + 1, Levels - 1);
            bounds = united(bounds, layout.drawing.boxes[box]);
            for (const LinkId link : linksInto[box]) {
                if (latest[view.links[link].from] == &outline && !layout.drawing.routes[link].empty()) {
                    contour.links.push_back(link);
                    bounds = united(bounds, boundsOf(layout.drawing.routes[link]));
                }
            }
        }
        items.push_back({grown(bounds, 2 * WidestMargin), static_cast<std::uint32_t>(contours.all.size())});
        contours.all.push_back(std::move(contour));
    }
    contours.index = SpatialIndex(std::move(items));
    return contours;
}

/// All the shapes are stroked and then all are filled, which hides every part of the stroke but the outer edge.
void paintContours(const PaintContext& context)
{
    for (const Contour* contour : visibleContours(context)) {
        const Outline& outline = *contour->outline;
        const std::vector<QPainterPath> shapes = shapesOf(*contour, context);
        QPen pen(context.theme.colour(outline.hue), 2.6, Qt::SolidLine, Qt::FlatCap);
        if (outline.dashed && context.showsText())
            pen.setDashPattern({2, 1.2});
        for (const QPainterPath& shape : shapes)
            context.painter.strokePath(shape, pen);
        for (const QPainterPath& shape : shapes)
            context.painter.fillPath(shape, context.theme.tint(outline.hue));
    }
}

void paintContourLabels(const PaintContext& context)
{
    constexpr double Height = 14;
    const QFont font = sansFont(9, QFont::DemiBold);
    const Drawing& drawing = context.scene.layout().drawing;
    std::map<BoxId, double> taken;
    for (const Contour* contour : visibleContours(context)) {
        const Outline& outline = *contour->outline;
        const BoxId first =
            *std::ranges::min_element(contour->boxes, {}, [&](BoxId box) { return drawing.boxes[box].top; });
        if (outline.label.empty() || taken[first] > drawing.boxes[first].width() / 2)
            continue;
        const QString label = displayed(outline.label, 28);
        const QRectF pill(context.camera.local(drawing.boxes[first]).topLeft() + QPointF(taken[first] - 8, 1 - Height),
                          QSizeF(labelWidth(label, font) + 10, Height));
        taken[first] += pill.width() + 2;
        context.painter.setPen(QPen(context.theme.colour(outline.hue), 1));
        context.painter.setBrush(context.theme.surface);
        context.painter.drawRoundedRect(pill, Height / 2, Height / 2);
        paintLabel(context.painter, {pill.left() + 5, pill.center().y() + 3.2}, label, font,
                   context.theme.ink(outline.hue));
    }
}

std::vector<Bundle> bundlesOf(const Marks& marks)
{
    std::vector<Bundle> bundles;
    for (const Outline& outline : marks.outlines) {
        if (outline.nodes.size() > 1)
            bundles.push_back({outline.label, outline.nodes});
    }
    return bundles;
}

} // namespace fxlens
