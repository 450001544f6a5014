#include "ui/scene/BoxPainter.h"

#include "ui/scene/LinkPainter.h"
#include "ui/scene/QtText.h"
#include "ui/scene/Tooltip.h"

#include <QPainter>

namespace fxlens {
namespace {

using namespace metrics;
using Kind = FoldedView::Box::Kind;

constexpr double Radius = 6;
constexpr double BadgeHeight = 16;
constexpr double LabelHeight = 17;
/// The middle of badges on the top border: between the title and the label of the link above.
constexpr double BorderRow = 3;

QFont badgeFont()
{
    return sansFont(10, QFont::DemiBold);
}

double chipTop(double boxBottom, std::size_t chipCount, std::size_t index)
{
    return boxBottom - 3 - ChipHeight * static_cast<double>(chipCount - index);
}

} // namespace

BoxPainter::BoxPainter(const PaintContext& context)
    : m_context(context)
    , m_painter(context.painter)
    , m_theme(context.theme)
    , m_layout(context.scene.layout())
    , m_title(sansFont(13, QFont::DemiBold))
    , m_small(sansFont(11))
    , m_badge(badgeFont())
    , m_mono(monoFont(11))
{
}

void BoxPainter::paint(BoxId box)
{
    paintWithTooltip(
        m_painter,
        [this, box] {
            return tooltipOf(m_context.scene, box, m_layout.view.boxes[box].entry, m_context.tooltipsHaveSource);
        },
        [this, box] { paintShape(box); });
}

void BoxPainter::paintShape(BoxId box)
{
    const QRectF rect = m_context.camera.local(m_layout.drawing.boxes[box]);
    switch (m_layout.view.boxes[box].kind) {
    case Kind::Node:
        return paintNode(box, rect);
    case Kind::Folded:
        return paintFolded(box, rect);
    case Kind::Frame:
        return paintFrame(box, rect);
    case Kind::StubIn:
    case Kind::StubOut:
        return paintStub(box, rect);
    }
}

std::uint32_t BoxPainter::hitsIn(BoxId box) const
{
    return m_context.highlight.searchHits.empty() ? 0 : m_context.highlight.searchHits[box];
}

void BoxPainter::paintRounded(const QRectF& rect, double radius, const QColor& fill, const QColor& border, double width)
{
    const bool hairline = !m_context.exact && width * m_context.camera.scale <= 1.25;
    m_painter.setPen(border.isValid() ? QPen(border, hairline ? 0 : width) : QPen(Qt::NoPen));
    m_painter.setBrush(fill.isValid() ? QBrush(fill) : QBrush());
    if (m_context.showsText()) {
        m_painter.drawRoundedRect(rect, radius, radius);
        return;
    }
    m_painter.setRenderHint(QPainter::Antialiasing, false);
    m_painter.drawRect(rect);
    m_painter.setRenderHint(QPainter::Antialiasing, true);
}

void BoxPainter::paintCard(BoxId box, const QRectF& rect, const QColor& fill, double radius)
{
    const Category* category = m_context.scene.categoryOf(box);
    const Scene::Extras* extras = m_context.scene.extrasOf(box);
    const Hue* marker = extras && extras->marker ? &*extras->marker : nullptr;
    const QColor face = hitsIn(box) > 0 ? m_theme.searchHit : marker ? m_theme.marker(*marker) : fill;
    const QColor border = box == m_context.highlight.hovered ? m_theme.accent
                          : marker                           ? m_theme.colour(*marker)
                                                             : m_theme.border;
    paintRounded(rect, radius, face, border);
    if (category)
        paintRounded({rect.left() + 1.5, rect.top() + 4, 4, rect.height() - 8}, 2, m_theme.colour(category->hue));
    if (m_context.highlight.selects(box))
        paintRounded(rect.adjusted(-3, -3, 3, 3), radius + 3, {}, m_theme.text, 2);
}

double BoxPainter::paintText(std::string_view text, const Typeface& face, const QColor& colour, double left,
                             double right, double middle)
{
    if (text.empty() || right - left < 10)
        return left;
    QString shown = toQt(text);
    double width = face.metrics.horizontalAdvance(shown);
    if (width > right - left) {
        shown = face.metrics.elidedText(shown, Qt::ElideRight, right - left);
        width = right - left;
    }
    paintLabel(m_painter, {left, middle + face.font.pixelSize() * 0.36}, shown, face.font, colour);
    return left + width;
}

double BoxPainter::paintBadge(std::string_view text, double right, double middle, const QColor& fill, const QColor& ink)
{
    const double textWidth = m_badge.metrics.horizontalAdvance(toQt(text));
    const double width = std::max(BadgeHeight, textWidth + 11);
    paintRounded({right - width, middle - BadgeHeight / 2, width, BadgeHeight}, BadgeHeight / 2, fill);
    paintText(text, m_badge, ink, right - (width + textWidth) / 2, right + 10, middle);
    return right - width - 3;
}

double BoxPainter::paintFindingDot(BoxId box, double right, double middle)
{
    const Scene::Extras* extras = m_context.scene.extrasOf(box);
    if (!extras || !extras->worst)
        return right;
    paintRounded({right - 9, middle - 4.5, 9, 9}, extras->worst->severity == Severity::Error ? 1.5 : 4.5,
                 m_theme.colour(extras->worst->severity));
    return right - 15;
}

void BoxPainter::paintTriangle(QPointF centre, bool open)
{
    const QPolygonF shape =
        open ? QPolygonF({{-3.5, -2}, {3.5, -2}, {0, 3}}) : QPolygonF({{-2, -3.5}, {3, 0}, {-2, 3.5}});
    m_painter.setPen(Qt::NoPen);
    m_painter.setBrush(m_theme.text);
    m_painter.drawPolygon(shape.translated(centre));
}

/// Those that would crowd out the title sit on the top border instead.
double BoxPainter::paintPlacements(const BoxText& text, const QRectF& rect)
{
    double needed = Padding + m_title.metrics.horizontalAdvance(toQt(text.title)) + 8;
    for (const std::string& placement : text.placements)
        needed += m_badge.metrics.horizontalAdvance(toQt(placement)) + 14;
    const bool fits = needed <= rect.width();
    double right = rect.right() + (fits ? -8 : 6);
    for (auto placement = text.placements.rbegin(); placement != text.placements.rend(); ++placement)
        right = paintBadge(*placement, right, rect.top() + (fits ? TitleHeight / 2 : BorderRow),
                           m_theme.colour(hueOfPlacement(*placement)), m_theme.surface);
    return fits ? right : rect.right() - 8;
}

void BoxPainter::paintNode(BoxId box, const QRectF& rect)
{
    const bool computes = isCall(m_layout.model->graph.op(m_layout.view.boxes[box].entry.node));
    if (m_layout.view.boxes[box].isBundle())
        paintRounded(rect.adjusted(-2.5, -2.5, 2.5, 2.5), Radius + 2.5, {}, m_theme.link);
    paintCard(box, rect, computes ? m_theme.surface : m_theme.inset, computes ? Radius : 2 * Radius);

    const BoxText text = m_context.scene.textOf(box);
    const double left = rect.left() + Padding;
    const double middle = rect.top() + TitleHeight / 2;
    double right = text.placements.empty() ? rect.right() - 8 : paintPlacements(text, rect);
    const bool placementsOnBorder = !text.placements.empty() && right == rect.right() - 8;
    const Scene::Extras* extras = m_context.scene.extrasOf(box);
    if (extras && !extras->badges.empty()) {
        const Badge& badge = extras->badges.front();
        // One that would crowd out the title sits on the top border instead.
        const double needed = m_title.metrics.horizontalAdvance(toQt(text.title)) +
                              m_badge.metrics.horizontalAdvance(toQt(badge.text)) + 14;
        if (needed <= right - left)
            right = paintBadge(badge.text, right, middle, m_theme.tint(badge.hue), m_theme.ink(badge.hue));
        else
            paintBadge(badge.text, rect.right() + 6,
                       placementsOnBorder ? rect.bottom() - BorderRow : rect.top() + BorderRow, m_theme.tint(badge.hue),
                       m_theme.ink(badge.hue));
    } else {
        right = paintFindingDot(box, right, middle);
    }
    const double titleEnd = paintText(text.title, m_title, m_theme.text, left, right, middle);
    paintText(text.suffix, m_small, m_theme.faintText, titleEnd, right, middle + 0.7);
    paintText(text.detail, m_mono, m_theme.faintText, left, rect.right() - 6, middle + DetailHeight + 1);
    paintChips(text, rect);
}

void BoxPainter::paintChips(const BoxText& text, const QRectF& rect)
{
    for (std::size_t index = 0; index < text.chips.size(); ++index) {
        const BoxText::Chip& chip = text.chips[index];
        const QRectF row(rect.left() + Padding - 4, chipTop(rect.bottom(), text.chips.size(), index),
                         rect.width() - 2 * Padding + 10, ChipHeight - 3);
        const bool selected = chip.node.valid() && chip.node == m_context.highlight.selectedChip;
        paintRounded(row, 4, selected ? m_theme.accentTint : m_theme.inset);
        const std::string note = chip.placements.empty() ? chip.note : join(chip.placements, " ");
        const double noteLeft = row.right() - 4 - m_mono.metrics.horizontalAdvance(toQt(note));
        paintText(chip.name, m_mono, selected ? m_theme.accent : m_theme.text, row.left() + 4, noteLeft - 2,
                  row.center().y());
        if (chip.placements.empty())
            paintText(note, m_mono, m_theme.faintText, noteLeft, row.right() + 10, row.center().y());
        double left = noteLeft;
        for (const std::string& placement : chip.placements)
            left = paintText(placement, m_mono, m_theme.ink(hueOfPlacement(placement)), left, row.right() + 10,
                             row.center().y()) +
                   m_mono.metrics.horizontalAdvance(' ');
    }
}

void BoxPainter::paintFolded(BoxId box, QRectF rect)
{
    if (m_layout.view.boxes[box].entry.isStack()) {
        rect.adjust(0, 0, -2 * StackOffset, -2 * StackOffset);
        for (const double offset : {2 * StackOffset, StackOffset})
            paintRounded(rect.translated(offset, offset), Radius, m_theme.surface, m_theme.border);
    }
    paintCard(box, rect, m_theme.surface, Radius);

    const BoxText text = m_context.scene.textOf(box);
    const double left = rect.left() + Padding;
    const double middle = rect.top() + TitleHeight / 2;
    double right = rect.right() - 10;
    if (!text.suffix.empty())
        right = paintBadge(text.suffix, right + 2, middle, m_theme.inset, m_theme.text) - 3;
    right = paintFindingDot(box, right, middle);
    paintTriangle({left + 2, middle}, false);
    paintText(text.title, m_title, m_theme.text, left + 11, right, middle);

    // Where the row is short, the count of nodes gives way first, and then the result.
    const std::string totals = hitsIn(box) > 0 ? counted(hitsIn(box), "hit") : m_context.scene.totalsOf(box);
    const double row = middle + DetailHeight + 1;
    right = rect.right() - 8;
    const auto widthOf = [this](const std::string& words) { return m_small.metrics.horizontalAdvance(toQt(words)); };
    const double resultEnd = left + m_mono.metrics.horizontalAdvance(toQt(text.result)) + 6;
    const bool showsResult = !text.result.empty() && resultEnd + widthOf(totals) <= right;
    const double start = showsResult ? resultEnd : left;
    std::string words = concat(text.detail, totals.empty() ? "" : " · ", totals);
    if (start + widthOf(words) > right)
        words = totals;
    if (showsResult)
        paintText(text.result, m_mono, m_theme.faintText, left, right, row);
    paintText(words, m_small, totals.empty() ? m_theme.faintText : m_theme.text,
              showsResult ? right - widthOf(words) : left, right + 1, row);
}

void BoxPainter::paintFrame(BoxId box, const QRectF& rect)
{
    // A frame can be far larger than the view, and Qt would rasterise all of it.
    const QRectF view = m_context.camera.local(m_context.camera.area()).adjusted(-30, -30, 30, 30);
    const QRectF shown = m_context.exact ? rect : rect.intersected(view);
    const bool outer = m_layout.model->tree.groups[m_layout.view.boxes[box].entry.first].depth % 2 == 1;
    const bool selected = m_context.highlight.selects(box);
    paintRounded(shown, Radius + 2, outer ? m_theme.inset : m_theme.canvas, selected ? m_theme.text : m_theme.border,
                 selected ? 2 / std::min(m_context.exact ? 1 : m_context.camera.scale, 1.0) : 1);
    if (!m_context.showsText() || rect.top() < view.top())
        return;
    const double middle = rect.top() + TitleHeight / 2;
    paintTriangle({rect.left() + Padding + 2, middle}, true);
    paintText(m_context.scene.textOf(box).title, m_title,
              box == m_context.highlight.hovered ? m_theme.accent : m_theme.text, rect.left() + Padding + 11,
              rect.right(), middle);
}

void BoxPainter::paintStub(BoxId box, const QRectF& rect)
{
    paintRounded(rect, rect.height() / 2, m_theme.canvas,
                 box == m_context.highlight.hovered ? m_theme.accent : m_theme.border);
    const std::string title = m_context.scene.textOf(box).title;
    const double width = std::min(m_small.metrics.horizontalAdvance(toQt(title)), rect.width() - 8);
    paintText(title, m_small, m_theme.faintText, rect.center().x() - width / 2, rect.right() - 3, rect.center().y());
}

void BoxPainter::paintLinkLabel(LinkId link)
{
    constexpr double Reach = 300;
    const auto route = m_layout.drawing.routes[link];
    if (route.empty() || !m_context.camera.area().intersects(grown(boundsOf(route), Reach)))
        return;
    const std::optional<Rect> place = linkLabelRect(m_context.scene, link);
    if (!place || !m_context.camera.area().intersects(*place))
        return;
    const Scene::LinkStyle& style = *m_context.scene.styleOf(link);
    const QRectF pill = m_context.camera.local(*place);
    paintRounded(pill, LabelHeight / 2, m_theme.tint(style.hue), m_theme.colour(style.hue));
    paintText(style.label, m_badge, m_theme.ink(style.hue), pill.left() + 8, pill.right(), pill.center().y());
}

/// To the right of the link, or else to its left or on it: the first place that covers no box.
std::optional<Rect> linkLabelRect(const Scene& scene, LinkId link)
{
    const Layout& layout = scene.layout();
    const std::string& label = scene.styleOf(link)->label;
    if (label.empty() || layout.drawing.routes[link].empty())
        return std::nullopt;
    const Point anchor = middleOf(layout.drawing.routes[link]);
    const double width = labelWidth(toQt(label), badgeFont()) + 16;
    Rect place;
    for (const double left : {anchor.x + 8, anchor.x - 8 - width, anchor.x - width / 2}) {
        place = {left, anchor.y - LabelHeight / 2, left + width, anchor.y + LabelHeight / 2};
        bool free = true;
        layout.boxIndex.query(place, 0, [&](const SpatialIndex::Item&) { free = false; });
        if (free)
            break;
    }
    return place;
}

NodeId chipAt(const Layout& layout, BoxId box, Point point)
{
    const std::vector<BoxText::Chip> chips = boxText(*layout.model, layout.view, box).chips;
    for (std::size_t index = chips.size(); index-- > 0;) {
        if (point.y >= chipTop(layout.drawing.boxes[box].bottom, chips.size(), index))
            return chips[index].node;
    }
    return {};
}

} // namespace fxlens
