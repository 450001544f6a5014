#pragma once

#include <QFontMetricsF>
#include <functional>

class QPainter;

namespace fxlens {

struct Typeface {
    explicit Typeface(const QFont& face)
        : font(face)
        , metrics(face)
    {
    }

    QFont font;
    QFontMetricsF metrics;
};

/// What a paint engine can implement to keep more than shapes: whole strings, and tooltips.
class Markup
{
public:
    virtual ~Markup() = default;
    /// One line in the painter's font and pen.
    virtual void writeText(QPointF baseline, const QString& text) = 0;
    /// What is painted from here to `endItem` has this tooltip.
    virtual void beginItem(const std::function<QString()>& tooltip) = 0;
    virtual void endItem() = 0;
};

/// Paints one line of text from the left end of its baseline, shaped if its script needs that.
/// All the text of a picture goes through here.
void paintLabel(QPainter& painter, QPointF baseline, const QString& text, const QFont& font, const QColor& colour);

/// Calls `paint`. Where the engine keeps tooltips, what it paints gets the one that `tooltip` returns.
void paintWithTooltip(QPainter& painter, const std::function<QString()>& tooltip, const std::function<void()>& paint);

/// The width of a line as `paintLabel` paints it.
[[nodiscard]] double labelWidth(const QString& text, const QFont& font);

/// Breaks text into lines of at most `width`, at its newlines and between words. Control characters are spelt out.
[[nodiscard]] QStringList wrapped(std::string_view text, const QFont& font, double width);

} // namespace fxlens
