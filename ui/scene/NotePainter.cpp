#include "ui/scene/NotePainter.h"

#include "core/layout/view/Anchors.h"
#include "ui/scene/Label.h"
#include "ui/scene/QtText.h"

#include <QPainter>
#include <cmath>

namespace fxlens {
namespace {

Rect shownBounds(const PlacedNote& note, const Highlight& highlight)
{
    const Point shift = highlight.selectedNote == note.index ? highlight.noteShift : Point();
    return {note.bounds.left + shift.x, note.bounds.top + shift.y, note.bounds.right + shift.x,
            note.bounds.bottom + shift.y};
}

/// As much of the text as fits at a size that can be read.
void paintNoteFromAfar(const PlacedNote& note, const QRectF& rect, const PaintContext& context)
{
    const QFont font = sansFont(static_cast<int>(std::ceil(9.5 / context.camera.scale)));
    const double row = font.pixelSize() * 1.1;
    const double width = rect.width() - font.pixelSize();
    QStringList lines = wrapped(note.lines.join(' ').toStdString(), font, width);
    if (const auto room = std::max<qsizetype>(1, static_cast<qsizetype>(rect.height() / row + 0.1));
        lines.size() > room) {
        lines[room - 1] = QFontMetricsF(font).elidedText(lines.mid(room - 1).join(' '), Qt::ElideRight, width);
        lines.resize(room);
    }
    QPointF baseline(rect.left() + font.pixelSize() / 2.0,
                     rect.center().y() - row * static_cast<double>(lines.size()) / 2 - row / 5);
    for (const QString& line : lines)
        paintLabel(context.painter, baseline += QPointF(0, row), line, font, context.theme.text);
}

void paintNote(const PlacedNote& note, const QRectF& rect, const PaintContext& context)
{
    QPainter& painter = context.painter;
    const bool selected = context.highlight.selectedNote == note.index;
    painter.setPen(selected ? QPen(context.theme.accent, context.showsText() ? 2 : 2 / context.camera.scale)
                            : QPen(context.theme.noteBorder, 1));
    painter.setBrush(context.theme.note);
    painter.drawRoundedRect(rect, 3, 3);
    if (!context.showsText())
        return context.showsShapes() ? paintNoteFromAfar(note, rect, context) : void();
    QPointF baseline = rect.topLeft() + QPointF(PlacedNote::Padding, PlacedNote::Padding * 0.75 + 12);
    if (!note.heading.isEmpty()) {
        paintLabel(painter, baseline - QPointF(0, 1), note.heading, PlacedNote::headingFont(), context.theme.faintText);
        baseline.ry() += PlacedNote::LineHeight;
    }
    for (const QString& line : note.lines) {
        paintLabel(painter, baseline, line, PlacedNote::font(), context.theme.text);
        baseline.ry() += PlacedNote::LineHeight;
    }
}

} // namespace

void paintLeaders(const PaintContext& context)
{
    for (const PlacedNote& note : context.scene.notes()) {
        const auto [from, to] = leaderBetween(note.anchor, shownBounds(note, context.highlight));
        if (!note.hasLeader || !grown(boundsOf(std::array{from, to}), 4).intersects(context.camera.area()))
            continue;
        context.painter.setPen(QPen(context.theme.noteBorder, 1.2));
        context.painter.drawLine(context.camera.local(from), context.camera.local(to));
        context.painter.setBrush(context.theme.noteBorder);
        context.painter.drawEllipse(context.camera.local(from), 2.5, 2.5);
    }
}

void paintNotes(const PaintContext& context)
{
    for (const PlacedNote& note : context.scene.notes()) {
        const Rect bounds = shownBounds(note, context.highlight);
        if (!bounds.intersects(context.camera.area()))
            continue;
        paintWithTooltip(
            context.painter,
            [&] {
                return "Note on " + displayed(describeAnchor(context.scene.annotations().notes[note.index].anchor));
            },
            [&] { paintNote(note, context.camera.local(bounds), context); });
    }
}

} // namespace fxlens
