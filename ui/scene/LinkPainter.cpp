#include "ui/scene/LinkPainter.h"

#include "core/layout/engine/Curve.h"

#include <QPainter>
#include <QPainterPath>
#include <cmath>

namespace fxlens {
namespace {

constexpr double ArrowLength = 7;

struct Stroke {
    bool emphasised = false;
    bool dashed = false;
    QRgb colour = 0;
    friend auto operator<=>(const Stroke&, const Stroke&) = default;
};

/// What is painted with one pen.
struct Batch {
    std::vector<QLineF> lines;
    std::vector<QPolygonF> arrows;
    std::vector<QPainterPath> paths;
};

/// Cuts a line down to the part inside `area`, after Liang and Barsky. False if there is none.
bool clip(QLineF& line, const QRectF& area)
{
    double enter = 0;
    double leave = 1;
    const auto narrow = [&](double start, double delta, double low, double high) {
        if (delta == 0) {
            leave = start < low || start > high ? -1 : leave;
            return;
        }
        enter = std::max(enter, ((delta > 0 ? low : high) - start) / delta);
        leave = std::min(leave, ((delta > 0 ? high : low) - start) / delta);
    };
    narrow(line.x1(), line.dx(), area.left(), area.right());
    narrow(line.y1(), line.dy(), area.top(), area.bottom());
    line = {line.pointAt(enter), line.pointAt(leave)};
    return enter < leave;
}

class LinkPainter
{
public:
    explicit LinkPainter(const PaintContext& context)
        : m_context(context)
        , m_layout(context.scene.layout())
        , m_pixel(1 / context.camera.scale)
        , m_clip(context.camera.local(context.camera.area())
                     .adjusted(-ArrowLength, -ArrowLength, ArrowLength, ArrowLength))
    {
    }

    void paint()
    {
        if (m_context.exact) {
            std::set<LinkId> links;
            m_layout.curveIndex.query(grown(m_context.camera.area(), ArrowLength), 0,
                                      [&](const SpatialIndex::Item& item) { links.emplace(item.id); });
            for (const LinkId link : links)
                addWhole(link);
        } else {
            addVisible();
            addLongLinks();
        }
        for (const auto& [stroke, batch] : m_batches)
            paint(stroke, batch);
    }

private:
    [[nodiscard]] Stroke strokeOf(LinkId id) const
    {
        const FoldedView::Link& link = m_layout.view.links[id];
        const BoxId selected = m_context.highlight.selected;
        if (const Scene::LinkStyle* style = m_context.scene.styleOf(id))
            return {true, style->dashed || link.isDependency, m_context.theme.colour(style->hue).rgb()};
        if (link.from == selected || link.to == selected)
            return {true, link.isDependency, m_context.theme.text.rgb()};
        return {false, link.isDependency,
                (m_context.showsShapes() ? m_context.theme.link : m_context.theme.border).rgb()};
    }

    void addWhole(LinkId link)
    {
        const auto route = m_layout.drawing.routes[link];
        Batch& batch = m_batches[strokeOf(link)];
        batch.paths.push_back(pathOf(route, m_context.camera));
        addArrow(link, batch);
    }

    void addVisible()
    {
        const Rect area = m_context.camera.area();
        const double grain = 2 * m_pixel;
        m_layout.curveIndex.query(
            {area.left - ArrowLength, area.top, area.right + ArrowLength, area.bottom + ArrowLength}, grain,
            [&](const SpatialIndex::Item& item) {
                if (item.bounds.width() < grain && item.bounds.height() < grain && !m_context.showsShapes())
                    return;
                const LinkId link(item.id);
                const auto route = m_layout.drawing.routes[link];
                Batch& batch = m_batches[strokeOf(link)];
                addCurve(route.subspan(item.part, 4), batch);
                if (item.part + 4 == route.size() && m_context.showsShapes())
                    addArrow(link, batch);
            });
    }

    /// As few straight pieces as keep within a fraction of a pixel of the curve.
    void addCurve(std::span<const Point> curve, Batch& batch) const
    {
        std::array<QPointF, 4> p;
        std::transform(curve.begin(), curve.end(), p.begin(),
                       [this](Point point) { return m_context.camera.local(point); });
        const QPointF chord = p[3] - p[0];
        const auto offChord = [&](QPointF point) {
            return std::abs((point - p[0]).x() * chord.y() - (point - p[0]).y() * chord.x());
        };
        const double length = std::hypot(chord.x(), chord.y());
        const double bulge =
            length < 1 ? (p[1] - p[0]).manhattanLength() : std::max(offChord(p[1]), offChord(p[2])) / length;
        const int pieces = std::clamp(static_cast<int>(std::ceil(3 * std::sqrt(bulge / m_pixel) - 1)), 1, 48);
        QPointF start = p[0];
        for (int piece = 1; piece <= pieces; ++piece) {
            const double t = static_cast<double>(piece) / pieces;
            const double s = 1 - t;
            const QPointF end = s * s * s * p[0] + 3 * s * s * t * p[1] + 3 * s * t * t * p[2] + t * t * t * p[3];
            QLineF line(std::exchange(start, end), end);
            if (clip(line, m_clip))
                batch.lines.push_back(line);
        }
    }

    void addArrow(LinkId link, Batch& batch) const
    {
        const auto route = m_layout.drawing.routes[link];
        if (!m_context.scene.model().graph.info.directed || m_layout.view.boxes[m_layout.view.links[link].to].isStub())
            return;
        const auto before =
            std::find_if(route.rbegin(), route.rend(), [&](Point point) { return point != route.back(); });
        if (before == route.rend())
            return;
        const QPointF tip = m_context.camera.local(route.back());
        QLineF shaft(tip, m_context.camera.local(*before));
        shaft.setLength(m_context.exact ? ArrowLength : std::max(ArrowLength, 3.5 * m_pixel));
        const QPointF side = QPointF(-shaft.dy(), shaft.dx()) / 2;
        batch.arrows.push_back(QPolygonF({tip, shaft.p2() + side, shaft.p2() - side}));
    }

    /// They bow out to the right of the boxes that they pass.
    void addLongLinks()
    {
        constexpr double Bow = 160;
        const BoxId selected = m_context.highlight.selected;
        for (const FoldedView::LongLink& stubbed : m_layout.view.longLinks) {
            if (stubbed.link.from != selected && stubbed.link.to != selected)
                continue;
            const Rect& from = m_layout.drawing.boxes[stubbed.outStub];
            const Rect& to = m_layout.drawing.boxes[stubbed.inStub];
            const double x = std::max(from.right, to.right) + Bow;
            const Point start{from.right, from.centre().y};
            const Point end{to.right, to.centre().y};
            const Point top{x, start.y + Bow};
            const Point bottom{x, end.y - Bow};
            Batch& batch = m_batches[{true, stubbed.link.isDependency, m_context.theme.text.rgb()}];
            addCurve(std::array{start, Point{x, start.y}, Point{x, start.y}, top}, batch);
            addCurve(std::array{top, top, bottom, bottom}, batch);
            addCurve(std::array{bottom, Point{x, end.y}, Point{x, end.y}, end}, batch);
        }
    }

    void paint(const Stroke& stroke, const Batch& batch) const
    {
        QPainter& painter = m_context.painter;
        const double width = !stroke.emphasised                                  ? 1
                             : m_context.showsText() || !m_context.showsShapes() ? 1.8
                                                                                 : 1.3 * m_pixel;
        QPen pen(QColor(stroke.colour), width, Qt::SolidLine, Qt::FlatCap);
        if (!m_context.exact && width * m_context.camera.scale <= 1.25)
            pen.setWidth(0); // a hairline, which Qt draws many times faster
        if (stroke.dashed && m_context.showsShapes())
            pen.setDashPattern({3, 2});
        painter.setPen(pen);
        painter.setBrush(Qt::NoBrush);
        painter.setRenderHint(QPainter::Antialiasing, m_context.showsShapes());
        for (const QPainterPath& path : batch.paths)
            painter.drawPath(path);
        if (stroke.dashed && !batch.lines.empty()) // as one path, so that the dashes run on over the joints
            painter.drawPath(joined(batch.lines));
        else
            painter.drawLines(batch.lines.data(), static_cast<int>(batch.lines.size()));
        painter.setRenderHint(QPainter::Antialiasing, true);

        painter.setPen(Qt::NoPen);
        painter.setBrush(QColor(stroke.colour));
        for (const QPolygonF& arrow : batch.arrows)
            painter.drawPolygon(arrow);
    }

    static QPainterPath joined(const std::vector<QLineF>& lines)
    {
        QPainterPath path;
        for (const QLineF& line : lines) {
            if (path.isEmpty() || path.currentPosition() != line.p1())
                path.moveTo(line.p1());
            path.lineTo(line.p2());
        }
        return path;
    }

    const PaintContext& m_context;
    const Layout& m_layout;
    double m_pixel;
    QRectF m_clip;
    std::map<Stroke, Batch> m_batches;
};

} // namespace

void paintLinks(const PaintContext& context)
{
    LinkPainter(context).paint();
}

QPainterPath pathOf(std::span<const Point> route, const Camera& camera)
{
    QPainterPath path(camera.local(route[0]));
    for (std::size_t at = 1; at + 2 < route.size(); at += 3)
        path.cubicTo(camera.local(route[at]), camera.local(route[at + 1]), camera.local(route[at + 2]));
    return path;
}

Point middleOf(std::span<const Point> route)
{
    const std::vector<Point> line = flatten(route);
    const auto lengthAt = [&](std::size_t at) {
        return std::hypot(line[at].x - line[at - 1].x, line[at].y - line[at - 1].y);
    };
    double remaining = 0;
    for (std::size_t at = 1; at < line.size(); ++at)
        remaining += lengthAt(at) / 2;
    for (std::size_t at = 1; at < line.size(); ++at) {
        if (remaining < lengthAt(at)) {
            const double share = remaining / lengthAt(at);
            return {std::lerp(line[at - 1].x, line[at].x, share), std::lerp(line[at - 1].y, line[at].y, share)};
        }
        remaining -= lengthAt(at);
    }
    return route.front();
}

} // namespace fxlens
