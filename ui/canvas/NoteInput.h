#pragma once

#include <QObject>
#include <QPointF>
#include <optional>

class QKeyEvent;
class QMouseEvent;

namespace fxlens {

class Canvas;
struct PlacedNote;

/// Selects, drags and nudges notes. It sees the canvas's events before CanvasInput does, and passes on the rest.
class NoteInput : public QObject
{
public:
    explicit NoteInput(Canvas& canvas);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    bool handleMouse(const QMouseEvent& event);
    bool handleKey(const QKeyEvent& event);
    [[nodiscard]] const PlacedNote* noteAt(QPointF pixel) const;
    /// In units of the drawing.
    void moveSelectedBy(QPointF shift);

    Canvas& m_canvas;
    std::optional<QPointF> m_pressed;
};

} // namespace fxlens
