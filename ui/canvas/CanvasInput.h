#pragma once

#include "core/layout/view/GraphModel.h"

#include <QObject>
#include <QPointF>
#include <functional>

class QContextMenuEvent;
class QHelpEvent;
class QKeyEvent;
class QMouseEvent;
class QRubberBand;
class QWheelEvent;

namespace fxlens {

class Canvas;

/// The canvas's mouse, trackpad, touch and keyboard handling. It is a child of the canvas.
class CanvasInput : public QObject
{
    Q_OBJECT

public:
    explicit CanvasInput(Canvas& canvas);

    /// Has the user click a second node, for an action that needs two. Escape gives up.
    void pickNode(const QString& prompt, std::function<void(NodeId)> use);

signals:
    /// What to tell the user while picking; empty when it is over.
    void promptChanged(const QString& prompt);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    bool handleMouse(const QMouseEvent& event);
    void handleWheel(const QWheelEvent& event);
    bool handleKey(const QKeyEvent& event);
    bool handleGesture(QEvent& event);
    void showTooltip(const QHelpEvent& event);
    void showMenu(const QContextMenuEvent& event);
    void click(QPointF pixel, Qt::KeyboardModifiers modifiers = {});
    /// Adds the boxes that the band touches to the selection.
    void selectInBand();
    void usePicked(NodeId node);
    void escape();
    [[nodiscard]] Entry entryAt(QPointF pixel) const;
    [[nodiscard]] bool onTriangle(QPointF pixel) const;

    Canvas& m_canvas;
    std::optional<QPointF> m_pressed; ///< Where the button went down, and during a drag, where the pointer last was.
    QRubberBand* m_band;              ///< On show during a drag with Shift.
    bool m_dragging = false;
    bool m_clickToggled = false;
    std::function<void(NodeId)> m_usePicked;
};

} // namespace fxlens
