#pragma once

#include "ui/scene/Label.h"
#include "ui/scene/ScenePainter.h"

namespace fxlens {

/// Paints boxes of every kind, and the labels on links, with all their text. From afar it paints only frames.
class BoxPainter
{
public:
    explicit BoxPainter(const PaintContext& context);

    void paint(BoxId box);
    /// Does nothing if the link has no label or is out of view.
    void paintLinkLabel(LinkId link);

private:
    void paintShape(BoxId box);
    void paintNode(BoxId box, const QRectF& rect);
    void paintFolded(BoxId box, QRectF rect);
    void paintFrame(BoxId box, const QRectF& rect);
    void paintStub(BoxId box, const QRectF& rect);
    void paintChips(const BoxText& text, const QRectF& rect);

    void paintCard(BoxId box, const QRectF& rect, const QColor& fill, double radius);
    void paintRounded(const QRectF& rect, double radius, const QColor& fill, const QColor& border = {},
                      double width = 1);
    void paintTriangle(QPointF centre, bool open);
    /// These three end at the right, and return where they begin.
    double paintBadge(std::string_view text, double right, double middle, const QColor& fill, const QColor& ink);
    double paintPlacements(const BoxText& text, const QRectF& rect);
    double paintFindingDot(BoxId box, double right, double middle);
    /// Shortens the text to fit between `left` and `right`. Returns where it ends.
    double paintText(std::string_view text, const Typeface& face, const QColor& colour, double left, double right,
                     double middle);

    [[nodiscard]] std::uint32_t hitsIn(BoxId box) const;

    const PaintContext& m_context;
    QPainter& m_painter;
    const Theme& m_theme;
    const Layout& m_layout;
    Typeface m_title;
    Typeface m_small;
    Typeface m_badge;
    Typeface m_mono;
};

/// Where a styled link's label goes. Nullopt if it has none.
[[nodiscard]] std::optional<Rect> linkLabelRect(const Scene& scene, LinkId link);

/// The chip of a node's box that is at a point of the drawing, or an invalid id.
[[nodiscard]] NodeId chipAt(const Layout& layout, BoxId box, Point point);

} // namespace fxlens
