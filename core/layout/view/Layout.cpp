#include "core/layout/view/Layout.h"

#include "core/base/Error.h"
#include "core/layout/engine/Curve.h"
#include "core/layout/engine/DotEngine.h"
#include "core/layout/engine/LayeredEngine.h"
#include "core/layout/view/BoxText.h"
#include "core/layout/view/FoldedView.h"

#include <cmath>

namespace fxlens {
namespace {

Diagram diagramOf(const GraphModel& model, const FoldedView& view, const std::stop_token& stop)
{
    Diagram diagram;
    for (const BoxId box : view.boxes.ids()) {
        throwIfStopped(stop);
        diagram.boxes.add({boxSize(view.boxes[box], boxText(model, view, box)), view.boxes[box].frame});
    }
    for (const FoldedView::Link& link : view.links)
        diagram.links.add({link.from, link.to, link.pointsBack});
    return diagram;
}

SpatialIndex indexBoxes(const Layout& layout, bool frames)
{
    std::vector<SpatialIndex::Item> items;
    for (const BoxId box : layout.view.boxes.ids()) {
        if ((layout.view.boxes[box].kind == FoldedView::Box::Kind::Frame) == frames)
            items.push_back({layout.drawing.boxes[box], box.index});
    }
    return SpatialIndex(std::move(items));
}

SpatialIndex indexCurves(const Layout& layout)
{
    std::vector<SpatialIndex::Item> items;
    for (const LinkId link : layout.view.links.ids()) {
        const auto route = layout.drawing.routes[link];
        for (std::uint32_t first = 0; first + 3 < route.size(); first += 3)
            items.push_back({boundsOf(route.subspan(first, 4)), link.index, first});
    }
    return SpatialIndex(std::move(items));
}

} // namespace

Layout::Layout(std::shared_ptr<const GraphModel> graphModel, LayoutRequest asked, const std::stop_token& stop)
    : model(std::move(graphModel))
    , request(std::move(asked))
    , view(fold(*model, request.view, request.addedDependencies, request.backEdges, request.bundles, request.only))
{
    if (request.stubs)
        replaceLongLinks(view);
    const Diagram diagram = diagramOf(*model, view, stop);
    drawing = request.engine == LayoutEngine::Dot ? layOutWithDot(diagram, stop) : layOutLayered(diagram, stop);
    boxIndex = indexBoxes(*this, false);
    frameIndex = indexBoxes(*this, true);
    throwIfStopped(stop);
    curveIndex = indexCurves(*this);
}

BoxId Layout::boxAt(Point point) const
{
    // A box has a higher id than the frames around it.
    BoxId innermost;
    for (const SpatialIndex* index : {&boxIndex, &frameIndex}) {
        index->query({point.x, point.y, point.x, point.y}, 0, [&](const SpatialIndex::Item& item) {
            if (!innermost.valid() || item.id > innermost.index)
                innermost = BoxId(item.id);
        });
    }
    return innermost;
}

LinkId Layout::linkNear(Point point, double reach) const
{
    LinkId nearest;
    curveIndex.query(grown({point.x, point.y, point.x, point.y}, reach), 0, [&](const SpatialIndex::Item& item) {
        const std::vector<Point> line = flatten(drawing.routes[LinkId(item.id)].subspan(item.part, 4));
        for (std::size_t at = 1; at < line.size(); ++at) {
            const Point along{line[at].x - line[at - 1].x, line[at].y - line[at - 1].y};
            const Point aside{point.x - line[at - 1].x, point.y - line[at - 1].y};
            const double squared = std::max(along.x * along.x + along.y * along.y, 1e-9);
            const double share = std::clamp((aside.x * along.x + aside.y * along.y) / squared, 0.0, 1.0);
            if (const double distance = std::hypot(aside.x - share * along.x, aside.y - share * along.y);
                distance < reach)
                std::tie(nearest, reach) = std::pair(LinkId(item.id), distance);
        }
    });
    return nearest;
}

} // namespace fxlens
