#include "ui/scene/FarPainter.h"

#include "ui/scene/Label.h"
#include "ui/scene/LinkPainter.h"
#include "ui/scene/QtText.h"

#include <QPainter>
#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

namespace fxlens {
namespace {

/// A piece of a row.
struct FarWords {
    QString text;
    QColor colour;
};

class FarPainter
{
public:
    explicit FarPainter(const PaintContext& context)
        : m_context(context)
        , m_scene(context.scene)
        , m_layout(context.scene.layout())
        , m_theme(context.theme)
        , m_painter(context.painter)
        , m_title(sansFont(fontSize(), QFont::DemiBold))
        , m_small(sansFont(std::max(fontSize() - 1, 9)))
        , m_row(fontSize() + 1.5)
    {
    }

    void paintBox(BoxId id, double radius)
    {
        const FoldedView::Box& box = m_layout.view.boxes[id];
        const Category* category = m_scene.categoryOf(id);
        const Scene::Extras* extras = m_scene.extrasOf(id);
        const Hue* marker = extras && extras->marker ? &*extras->marker : nullptr;
        const bool isInput = box.entry.node.valid() && !isCall(m_scene.model().graph.op(box.entry.node));
        const QRectF rect = rectOf(id);
        const QColor border = id == m_context.highlight.hovered ? m_theme.accent
                              : marker                          ? m_theme.colour(*marker)
                                                                : m_theme.border;
        if (box.entry.isStack())
            paintShape(rect.translated(2, 2), radius, m_theme.surface, m_theme.border);
        paintShape(rect, isInput || box.isStub() ? 2 * radius : radius,
                   hitsIn(id) > 0 ? m_theme.searchHit
                   : marker       ? m_theme.marker(*marker)
                   : category     ? m_theme.tint(category->hue)
                   : box.isStub() ? m_theme.canvas
                   : isInput      ? m_theme.inset
                                  : m_theme.surface,
                   border);
        if (category)
            m_painter.fillRect(QRectF(rect.left() + 0.5, rect.top() + 1, 4, rect.height() - 2),
                               m_theme.colour(category->hue));
        if (m_context.highlight.selects(id))
            paintShape(rect.adjusted(-1.5, -1.5, 1.5, 1.5), radius + 1.5, {}, m_theme.text, 2);

        QRectF inner = innerOf(id);
        if (extras && extras->worst) {
            paintShape({inner.right() + 2, inner.top() + m_row / 2 - 3.5, 7, 7},
                       extras->worst->severity == Severity::Error ? 1 : 3.5, m_theme.colour(extras->worst->severity));
        }
        if (!m_context.camera.showsNames() || rect.height() < m_row - 3)
            return;
        if (box.kind == FoldedView::Box::Kind::Folded)
            inner.setLeft(paintTriangle({inner.left(), inner.top() + m_row / 2}, false));
        paintRows(id, inner);
    }

    void paintFrameTitle(BoxId frame)
    {
        const QRectF rect = m_context.camera.toPixels(m_layout.drawing.boxes[frame]);
        const QString title = toQt(m_scene.textOf(frame).title);
        const double bottom = rect.top() + (metrics::TitleHeight - 4) * m_context.camera.scale;
        const auto place = claim({rect.left() + 4, bottom - m_row, widthOf(title, m_title) + 14, m_row}, rect.right());
        if (!place)
            return;
        const bool outer = m_scene.model().tree.groups[m_layout.view.boxes[frame].entry.first].depth % 2 == 1;
        paintShape(*place, 3, outer ? m_theme.inset : m_theme.canvas);
        write({title, frame == m_context.highlight.hovered ? m_theme.accent : m_theme.text}, m_title,
              paintTriangle({place->left() + 3, place->center().y()}, true), place->right(), place->center().y());
    }

    /// Beside its box, if it found no room in it.
    void paintBadge(BoxId box)
    {
        const Scene::Extras* extras = m_scene.extrasOf(box);
        if (!extras || extras->badges.empty())
            return;
        const Badge& badge = extras->badges.front();
        if (const QRectF inner = innerOf(box); !fitsBeside(toQt(badge.text), m_scene.textOf(box), inner))
            paintPill({rectOf(box).right() + 3, inner.top() + m_row / 2}, toQt(badge.text), badge.hue, 0);
    }

    void paintLinkLabel(LinkId link)
    {
        constexpr double Reach = 160;
        const Scene::LinkStyle& style = *m_scene.styleOf(link);
        const auto route = m_layout.drawing.routes[link];
        if (!style.label.empty() && !route.empty() && m_context.camera.area().intersects(grown(boundsOf(route), 1)))
            paintPill(m_context.camera.toPixel(middleOf(route)) + QPointF(6, 0), toQt(style.label), style.hue, Reach);
    }

    void paintLandmarks(std::span<const BoxId> frames)
    {
        constexpr double Spacing = 18;
        constexpr double ListWidth = 130;
        constexpr std::size_t MostLandmarks = 100;
        const Camera& camera = m_context.camera;
        std::vector<std::pair<std::size_t, BoxId>> sized;
        const auto add = [&](BoxId box) {
            if (const Entry& entry = m_layout.view.boxes[box].entry; entry.valid())
                sized.emplace_back(m_scene.model().nodeCountOf(entry), box);
        };
        std::ranges::for_each(frames, add);
        m_layout.boxIndex.query(camera.area(), Spacing / camera.scale,
                                [&](const SpatialIndex::Item& item) { add(BoxId(item.id)); });
        std::ranges::sort(sized, [](const auto& a, const auto& b) {
            return std::tie(b.first, a.second) < std::tie(a.first, b.second);
        });

        const double edge = camera.toPixel({m_scene.bounds().right, 0}).x() + 16;
        const bool isListed = edge + ListWidth <= camera.size.width();
        for (const auto& [count, box] : sized) {
            const QRectF rect = m_context.camera.toPixels(m_layout.drawing.boxes[box]);
            const bool isFrame = m_layout.view.boxes[box].kind == FoldedView::Box::Kind::Frame;
            const double middle = isFrame ? rect.top() : rect.center().y();
            const double x = isListed ? edge : isFrame ? rect.left() : rect.center().x();
            QRectF place(x, middle - Spacing / 2, 1, Spacing);
            if (m_taken.size() == MostLandmarks || middle < 0 || labelAt(place))
                continue;
            const BoxText text = m_scene.textOf(box);
            const QString name =
                toQt(concat(text.title, m_layout.view.boxes[box].entry.isStack() ? " " : "", text.suffix));
            const Typeface& face = count > 1 ? m_title : m_small;
            place.setWidth(std::min(widthOf(name, face) + 8, isListed ? camera.size.width() - edge : INFINITY));
            if (!isListed && !isFrame)
                place.translate(-place.width() / 2, 0);
            if (labelAt(place))
                continue;
            m_taken.push_back(place);
            if (isListed) {
                const double left = std::max(rect.right() + 2, 0.0);
                m_painter.fillRect(QRectF(left, std::floor(middle), std::max(edge - left, 0.0), 1), m_theme.divider);
            } else {
                paintShape(place.adjusted(0, 2, 0, -2), 0, m_theme.surface, m_theme.border);
            }
            write({name, m_theme.text}, face, place.left() + 4, place.right(), middle);
        }
    }

private:
    [[nodiscard]] int fontSize() const
    {
        const Camera& camera = m_context.camera;
        const double across = camera.scale * camera.stretch;
        return !camera.showsNames() || (camera.scale >= 0.5 && across >= 0.65) ? 11
               : camera.scale >= 0.26 && across >= 0.45                        ? 10
                                                                               : 9;
    }

    [[nodiscard]] static double widthOf(const QString& text, const Typeface& face)
    {
        return face.metrics.horizontalAdvance(text);
    }

    [[nodiscard]] std::uint32_t hitsIn(BoxId box) const
    {
        return m_context.highlight.searchHits.empty() ? 0 : m_context.highlight.searchHits[box];
    }

    /// A box takes some of the gaps around it for its first row, and less for a second. Its edges lie on pixels.
    [[nodiscard]] QRectF rectOf(BoxId box) const
    {
        constexpr double GapForOne = 18;
        constexpr double GapForTwo = 13;
        const double scale = m_context.camera.scale;
        const Rect& drawn = m_layout.drawing.boxes[box];
        QRectF rect = m_context.camera.toPixels(drawn);
        const bool takesTwo =
            drawn.height() > metrics::TitleHeight && rect.height() + GapForTwo * scale >= 2 * m_row + 2;
        const double height = std::round(
            rect.height() + std::clamp(m_row * (takesTwo ? 2 : 1) + 2 - rect.height(), 0.0, GapForOne * scale));
        if (m_layout.view.boxes[box].isStub())
            rect += QMarginsF(1, 0, 1, 0) * (10 * scale * m_context.camera.stretch);
        return {std::floor(rect.left()) + 0.5, std::floor(rect.center().y() - height / 2) + 0.5,
                std::round(rect.width()), height};
    }

    /// The room for a whole number of rows, without that of the finding's dot.
    [[nodiscard]] QRectF innerOf(BoxId box) const
    {
        const QRectF rect = rectOf(box);
        const Scene::Extras* extras = m_scene.extrasOf(box);
        const double spare = rect.height() - m_row * std::max(1.0, std::floor((rect.height() - 2) / m_row));
        return rect.adjusted(m_scene.categoryOf(box) ? 7 : 5, spare / 2, extras && extras->worst ? -12 : -3,
                             -spare / 2);
    }

    [[nodiscard]] bool fitsBeside(const QString& words, const BoxText& text, const QRectF& inner) const
    {
        return widthOf(toQt(text.title), m_title) + 6 + widthOf(words, m_small) <= inner.width();
    }

    /// What the lens says comes before what the file does. What has no row of its own goes beside the title.
    void paintRows(BoxId id, const QRectF& inner)
    {
        const FoldedView::Box& box = m_layout.view.boxes[id];
        BoxText text = m_scene.textOf(id);
        if (box.entry.isStack())
            text.title += " " + std::exchange(text.suffix, {});
        std::vector<FarWords> rows;
        const auto add = [&](const std::string& words, const QColor& colour) {
            if (!words.empty())
                rows.push_back({toQt(words), colour});
        };
        if (const Scene::Extras* extras = m_scene.extrasOf(id); extras && !extras->badges.empty()) {
            if (const Badge& badge = extras->badges.front(); fitsBeside(toQt(badge.text), text, inner))
                add(badge.text, m_theme.ink(badge.hue));
        }
        if (!text.placements.empty()) {
            const bool isPlain = std::ranges::all_of(text.placements, [&](const std::string& placement) {
                return hueOfPlacement(placement) == hueOfPlacement(text.placements.front());
            });
            add(join(text.placements, " "),
                isPlain ? m_theme.ink(hueOfPlacement(text.placements.front())) : m_theme.text);
        }
        bool startsBeside = !rows.empty();
        add(hitsIn(id) > 0 && !box.entry.node.valid() ? counted(hitsIn(id), "hit") : m_scene.totalsOf(id),
            m_theme.text);
        for (std::string* type : {&text.result, &text.detail}) { // the dtype alone says more than half a shape
            if (contains(*type, "[") && widthOf(toQt(*type), m_small) > inner.width())
                type->resize(type->find('['));
        }
        add(text.result, m_theme.faintText);
        add(text.detail, m_theme.faintText);
        for (const BoxText::Chip& chip : text.chips)
            add(concat(chip.name, "  ", join(chip.placements, " ")), m_theme.faintText);

        const auto below = static_cast<std::size_t>(std::lround(inner.height() / m_row)) - 1;
        double middle =
            inner.top() + m_row / 2 + (rows.size() < below ? m_row * static_cast<double>(below - rows.size()) / 2 : 0);
        if (below > 0 && rows.size() > 2 && !text.result.empty() && fitsBeside(rows[1].text, text, inner)) {
            std::swap(rows[0], rows[1]); // a group's totals keep the second row
            startsBeside = true;
        }
        double right = inner.right();
        auto row = rows.begin();
        if (row != rows.end() && (startsBeside || below == 0) && fitsBeside(row->text, text, inner)) {
            right -= widthOf(row->text, m_small);
            write(*row++, m_small, right, inner.right() + 1, middle);
            right -= 5;
        }
        const double end = box.isStub()
                               ? write({toQt(text.title), m_theme.faintText}, m_small, inner.left(), right, middle)
                               : write({toQt(text.title), m_theme.text}, m_title, inner.left(), right, middle);
        if (const QString suffix = toQt(text.suffix); end + widthOf(suffix, m_small) <= right)
            write({suffix, m_theme.faintText}, m_small, end, right + 1, middle);
        for (std::size_t count = 0; count < below && row != rows.end(); ++count)
            write(*row++, m_small, inner.left(), inner.right(), middle += m_row);
    }

    /// Shortens the words in the middle, since both ends tell names apart. Returns where they end.
    double write(const FarWords& words, const Typeface& face, double left, double right, double middle)
    {
        const double width = widthOf(words.text, face);
        paintLabel(m_painter, {left, std::round(middle + m_title.font.pixelSize() * 0.35)},
                   left + width <= right ? words.text
                                         : face.metrics.elidedText(words.text, Qt::ElideMiddle, right - left),
                   face.font, words.colour);
        return std::min(left + width, right);
    }

    void paintShape(const QRectF& rect, double radius, const QColor& fill, const QColor& border = {}, double width = 0)
    {
        m_painter.setPen(border.isValid() ? QPen(border, width) : QPen(Qt::NoPen));
        m_painter.setBrush(fill.isValid() ? QBrush(fill) : QBrush());
        m_painter.drawRoundedRect(rect, radius, radius);
    }

    /// `start` is the middle of its left side. Returns where the text after it begins.
    double paintTriangle(QPointF start, bool open)
    {
        const QPolygonF shape = open ? QPolygonF({{0, -2}, {6, -2}, {3, 2.5}}) : QPolygonF({{0, -3}, {4.5, 0}, {0, 3}});
        m_painter.setPen(Qt::NoPen);
        m_painter.setBrush(m_theme.text);
        m_painter.drawPolygon(shape.translated(start));
        return start.x() + (open ? 8 : 7);
    }

    void paintPill(QPointF start, const QString& text, Hue hue, double reach)
    {
        const auto place =
            claim({start.x(), start.y() - m_row / 2, widthOf(text, m_small) + 10, m_row}, start.x() + reach);
        if (!place)
            return;
        paintShape(*place, m_row / 2, m_theme.tint(hue), m_theme.colour(hue));
        write({text, m_theme.ink(hue)}, m_small, place->left() + 5, place->right(), place->center().y());
    }

    [[nodiscard]] const QRectF* labelAt(const QRectF& rect) const
    {
        const auto found = std::ranges::find_if(m_taken, [&](const QRectF& taken) { return taken.intersects(rect); });
        return found == m_taken.end() ? nullptr : &*found;
    }

    /// The first place from `rect` on to the right that covers no box and no label, and starts by `limit`.
    std::optional<QRectF> claim(QRectF rect, double limit)
    {
        constexpr std::size_t MostLabels = 300;
        constexpr int MostTries = 4;
        for (int tries = 0; tries < MostTries && rect.left() <= limit && m_taken.size() < MostLabels; ++tries) {
            const QRectF* label = labelAt(rect);
            double blocked = label ? label->right() : -INFINITY;
            const Point first = m_context.camera.toDrawing(rect.topLeft() + QPointF(0, 1));
            const Point last = m_context.camera.toDrawing(rect.bottomRight() - QPointF(0, 1));
            m_layout.boxIndex.query({first.x, first.y, last.x, last.y}, 0, [&](const SpatialIndex::Item& item) {
                blocked = std::max(blocked, m_context.camera.toPixels(item.bounds).right());
            });
            if (std::isinf(blocked))
                return m_taken.emplace_back(rect);
            rect.moveLeft(blocked + 4);
        }
        return std::nullopt;
    }

    const PaintContext& m_context;
    const Scene& m_scene;
    const Layout& m_layout;
    const Theme& m_theme;
    QPainter& m_painter;
    Typeface m_title;
    Typeface m_small;
    double m_row;
    std::vector<QRectF> m_taken;
};

} // namespace

void paintFarBoxes(const PaintContext& context, std::span<const BoxId> boxes)
{
    constexpr std::size_t MostRounded = 120; // corners are most of the cost of a box
    const bool rounds = boxes.size() <= MostRounded;
    context.painter.setRenderHint(QPainter::Antialiasing, rounds);
    FarPainter painter(context);
    for (const BoxId box : boxes)
        painter.paintBox(box, rounds ? 3 : 0);
    context.painter.setRenderHint(QPainter::Antialiasing, true);
}

void paintFarLabels(const PaintContext& context, std::span<const BoxId> frames, std::span<const BoxId> boxes)
{
    FarPainter painter(context);
    for (const BoxId frame : frames)
        painter.paintFrameTitle(frame);
    for (const BoxId box : boxes)
        painter.paintBadge(box);
    for (const LinkId link : context.scene.styledLinks())
        painter.paintLinkLabel(link);
}

void paintLandmarks(const PaintContext& context, std::span<const BoxId> frames)
{
    context.painter.setRenderHint(QPainter::Antialiasing, false);
    FarPainter(context).paintLandmarks(frames);
    context.painter.setRenderHint(QPainter::Antialiasing, true);
}

} // namespace fxlens
