#include "ui/scene/Label.h"

#include "ui/scene/QtText.h"
#include "ui/scene/Theme.h"

#include <QPaintEngine>
#include <QPainter>
#include <QTextLayout>

namespace fxlens {
namespace {

QFont fontFor(const QString& text, const QFont& font)
{
    return needsShaping(text) ? shaped(font) : font;
}

Markup* markupOf(const QPainter& painter)
{
    QPaintEngine* engine = painter.paintEngine();
    return engine->type() == QPaintEngine::User ? dynamic_cast<Markup*>(engine) : nullptr;
}

} // namespace

void paintLabel(QPainter& painter, QPointF baseline, const QString& text, const QFont& font, const QColor& colour)
{
    painter.setFont(fontFor(text, font));
    painter.setPen(colour);
    if (Markup* markup = markupOf(painter))
        markup->writeText(baseline, text);
    else
        painter.drawText(baseline, text);
}

void paintWithTooltip(QPainter& painter, const std::function<QString()>& tooltip, const std::function<void()>& paint)
{
    Markup* markup = markupOf(painter);
    if (markup)
        markup->beginItem(tooltip);
    paint();
    if (markup)
        markup->endItem();
}

double labelWidth(const QString& text, const QFont& font)
{
    return QFontMetricsF(fontFor(text, font)).horizontalAdvance(text);
}

QStringList wrapped(std::string_view text, const QFont& font, double width)
{
    QTextOption option;
    option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    option.setUseDesignMetrics(true);
    QStringList lines;
    for (std::string_view paragraph : split(text, '\n')) {
        if (paragraph.ends_with('\r'))
            paragraph.remove_suffix(1);
        const QString shown = toQt(printable(paragraph));
        QTextLayout layout(shown, fontFor(shown, font));
        layout.setTextOption(option);
        layout.beginLayout();
        for (QTextLine line = layout.createLine(); line.isValid(); line = layout.createLine()) {
            line.setLineWidth(width);
            QString& piece = lines.emplace_back(shown.mid(line.textStart(), line.textLength()));
            while (piece.endsWith(' '))
                piece.chop(1);
        }
        layout.endLayout();
    }
    return lines;
}

} // namespace fxlens
