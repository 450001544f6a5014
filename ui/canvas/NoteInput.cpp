#include "ui/canvas/NoteInput.h"

#include "ui/canvas/Canvas.h"
#include "ui/canvas/NoteDialog.h"
#include "ui/canvas/NoteMenu.h"
#include "ui/session/NoteEdits.h"
#include "ui/session/View.h"

#include <QApplication>
#include <QMouseEvent>

namespace fxlens {
namespace {

QPointF inDrawing(QPointF pixels, const Camera& camera)
{
    return QPointF(pixels.x() / camera.stretch, pixels.y()) / camera.scale;
}

} // namespace

NoteInput::NoteInput(Canvas& canvas)
    : QObject(&canvas)
    , m_canvas(canvas)
{
    canvas.installEventFilter(this);
}

const PlacedNote* NoteInput::noteAt(QPointF pixel) const
{
    const PlacedNote* topmost = nullptr;
    for (const PlacedNote& note : m_canvas.scene()->notes()) {
        if (note.bounds.contains(m_canvas.camera().toDrawing(pixel)))
            topmost = &note;
    }
    return topmost;
}

bool NoteInput::eventFilter(QObject*, QEvent* event)
{
    switch (event->type()) {
    case QEvent::MouseButtonPress:
    case QEvent::MouseButtonRelease:
    case QEvent::MouseButtonDblClick:
    case QEvent::MouseMove:
        return m_canvas.scene() && handleMouse(*static_cast<QMouseEvent*>(event));
    case QEvent::KeyPress:
        return m_canvas.scene() && m_canvas.selectedNote() && handleKey(*static_cast<QKeyEvent*>(event));
    case QEvent::ContextMenu: {
        const auto* request = static_cast<QContextMenuEvent*>(event);
        const bool byMouse = request->reason() == QContextMenuEvent::Mouse;
        const PlacedNote* note = !m_canvas.scene() ? nullptr
                                 : byMouse         ? noteAt(request->pos())
                                                   : m_canvas.selectedNote();
        if (!note)
            return false;
        m_canvas.view().selectNote(note->index);
        m_canvas.popUp(byMouse ? request->globalPos() : m_canvas.menuPoint(),
                       [this](QMenu& menu) { addSelectedNoteActions(menu, m_canvas); });
        return true;
    }
    default:
        return false;
    }
}

bool NoteInput::handleMouse(const QMouseEvent& event)
{
    const QPointF pixel = event.position();
    if (m_pressed && event.type() == QEvent::MouseButtonRelease) {
        const QPointF moved = pixel - *std::exchange(m_pressed, std::nullopt);
        if (moved.manhattanLength() >= QApplication::startDragDistance() / 2.0)
            moveSelectedBy(inDrawing(moved, m_canvas.camera()));
        else
            m_canvas.shiftSelectedNote({});
        return true;
    }
    if (m_pressed && event.type() == QEvent::MouseMove && event.buttons() & Qt::LeftButton) {
        const QPointF shift = inDrawing(pixel - *m_pressed, m_canvas.camera());
        m_canvas.shiftSelectedNote({shift.x(), shift.y()});
        return true;
    }
    m_pressed.reset();
    const PlacedNote* note = noteAt(pixel);
    if (!note || event.type() == QEvent::MouseButtonRelease)
        return false;
    if (event.type() == QEvent::MouseMove) {
        if (event.buttons() != Qt::NoButton) // the canvas is being dragged
            return false;
        m_canvas.setHovered({});
        m_canvas.setCursor(Qt::SizeAllCursor);
        return true;
    }
    if (event.button() != Qt::LeftButton)
        return false;
    m_canvas.view().selectNote(note->index);
    if (event.type() == QEvent::MouseButtonPress)
        m_pressed = pixel;
    else if (const auto index = m_canvas.view().selectedNote())
        askToEditNote(m_canvas, *index);
    return true;
}

bool NoteInput::handleKey(const QKeyEvent& event)
{
    constexpr double Step = 16;
    switch (event.key()) {
    case Qt::Key_Left:
    case Qt::Key_Right:
        moveSelectedBy({event.key() == Qt::Key_Left ? -Step : Step, 0});
        return true;
    case Qt::Key_Up:
    case Qt::Key_Down:
        moveSelectedBy({0, event.key() == Qt::Key_Up ? -Step : Step});
        return true;
    case Qt::Key_Return:
    case Qt::Key_Enter:
        askToEditNote(m_canvas, m_canvas.selectedNote()->index);
        return true;
    case Qt::Key_Escape:
        m_canvas.view().select(m_canvas.view().selection());
        return true;
    default:
        return false;
    }
}

void NoteInput::moveSelectedBy(QPointF shift)
{
    const PlacedNote* note = m_canvas.selectedNote();
    if (!note)
        return;
    m_canvas.shiftSelectedNote({shift.x(), shift.y()}); // until the next scene has it there
    moveNote(m_canvas.edits(), note->index,
             Note::Offset{std::round(note->bounds.centre().x - note->anchor.centre().x + shift.x()),
                          std::round(note->bounds.centre().y - note->anchor.centre().y + shift.y())});
}

} // namespace fxlens
