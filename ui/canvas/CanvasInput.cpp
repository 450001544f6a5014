#include "ui/canvas/CanvasInput.h"

#include "core/layout/view/Anchors.h"
#include "ui/canvas/Canvas.h"
#include "ui/canvas/Neighbours.h"
#include "ui/canvas/NoteMenu.h"
#include "ui/scene/BoxPainter.h"
#include "ui/scene/QtText.h"
#include "ui/scene/Tooltip.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QApplication>
#include <QGesture>
#include <QRubberBand>
#include <QToolTip>
#include <QWheelEvent>

namespace fxlens {

using Kind = FoldedView::Box::Kind;

CanvasInput::CanvasInput(Canvas& canvas)
    : QObject(&canvas)
    , m_canvas(canvas)
    , m_band(new QRubberBand(QRubberBand::Rectangle, &canvas))
{
    canvas.setMouseTracking(true);
    canvas.grabGesture(Qt::PinchGesture);
    canvas.installEventFilter(this);
    connect(&canvas.document(), &OpenDocument::modelChanged, this, [this] { pickNode({}, nullptr); });
}

void CanvasInput::pickNode(const QString& prompt, std::function<void(NodeId)> use)
{
    m_usePicked = std::move(use);
    m_canvas.setCursor(m_usePicked ? Qt::CrossCursor : Qt::ArrowCursor);
    if (m_usePicked)
        m_canvas.setFocus();
    emit promptChanged(prompt);
}

void CanvasInput::usePicked(NodeId node)
{
    const auto use = m_usePicked;
    pickNode({}, nullptr);
    use(node);
}

bool CanvasInput::eventFilter(QObject*, QEvent* event)
{
    switch (event->type()) {
    case QEvent::MouseButtonPress:
    case QEvent::MouseButtonRelease:
    case QEvent::MouseButtonDblClick:
    case QEvent::MouseMove:
        return m_canvas.scene() && handleMouse(*static_cast<QMouseEvent*>(event));
    case QEvent::Wheel:
        handleWheel(*static_cast<QWheelEvent*>(event));
        return true;
    case QEvent::KeyPress:
        return m_canvas.scene() && handleKey(*static_cast<QKeyEvent*>(event));
    case QEvent::Gesture:
    case QEvent::NativeGesture:
        return handleGesture(*event);
    case QEvent::ToolTip:
        showTooltip(*static_cast<QHelpEvent*>(event));
        return true;
    case QEvent::Leave:
        m_canvas.setHovered({});
        return false;
    case QEvent::ContextMenu:
        if (m_canvas.scene())
            showMenu(*static_cast<QContextMenuEvent*>(event));
        return true;
    default:
        return false;
    }
}

void CanvasInput::showMenu(const QContextMenuEvent& event)
{
    constexpr double Reach = 5;
    View& view = m_canvas.view();
    if (event.reason() == QContextMenuEvent::Mouse) {
        const Layout& layout = m_canvas.scene()->layout();
        const BoxId box = m_canvas.boxAt(event.pos());
        const bool bare = !box.valid() || layout.view.boxes[box].kind == Kind::Frame;
        const LinkId link =
            bare ? layout.linkNear(m_canvas.camera().toDrawing(event.pos()), Reach / m_canvas.camera().scale)
                 : LinkId();
        if (const std::optional<Edge> edge = link.valid() ? edgeOf(layout, link) : std::nullopt)
            return m_canvas.popUp(event.globalPos(), [&](QMenu& menu) { addEdgeNoteAction(menu, m_canvas, *edge); });
        if (const Entry entry = entryAt(event.pos()); std::ranges::count(view.selected(), entry) == 0)
            view.select(entry);
    }
    emit m_canvas.menuRequested(event.reason() == QContextMenuEvent::Mouse ? event.globalPos() : m_canvas.menuPoint());
}

void CanvasInput::selectInBand()
{
    const Layout& layout = m_canvas.scene()->layout();
    const Point first = m_canvas.camera().toDrawing(m_band->geometry().topLeft());
    const Point last = m_canvas.camera().toDrawing(m_band->geometry().bottomRight());
    m_band->hide();
    std::vector<Entry> entries = m_canvas.view().selected();
    std::set<BoxId> already;
    for (const Entry& entry : entries)
        already.insert(layout.view.boxOf(entry));
    layout.boxIndex.query({first.x, first.y, last.x, last.y}, 0, [&](const SpatialIndex::Item& item) {
        if (!already.contains(BoxId(item.id)))
            entries.push_back(layout.view.boxes[BoxId(item.id)].entry);
    });
    m_canvas.view().selectAll(std::move(entries));
}

Entry CanvasInput::entryAt(QPointF pixel) const
{
    const BoxId box = m_canvas.boxAt(pixel);
    if (!box.valid())
        return {};
    const Layout& layout = m_canvas.scene()->layout();
    const bool showsChips = m_canvas.camera().scale >= Camera::TextScale;
    const NodeId chip = showsChips ? chipAt(layout, box, m_canvas.camera().toDrawing(pixel)) : NodeId();
    return chip.valid() ? Entry::of(chip) : layout.view.boxes[box].entry;
}

bool CanvasInput::onTriangle(QPointF pixel) const
{
    const BoxId box = m_canvas.boxAt(pixel);
    if (!box.valid() || !m_canvas.scene()->layout().view.boxes[box].entry.first.valid())
        return false;
    const Rect& rect = m_canvas.scene()->layout().drawing.boxes[box];
    const Point point = m_canvas.camera().toDrawing(pixel);
    return point.x < rect.left + metrics::Padding + 11 && point.y < rect.top + metrics::TitleHeight;
}

bool CanvasInput::handleMouse(const QMouseEvent& event)
{
    const QPointF pixel = event.position();
    if (event.type() == QEvent::MouseMove) {
        if (event.buttons() == Qt::NoButton) // the release went elsewhere, such as to a dialog
            m_pressed.reset();
        m_dragging = m_pressed &&
                     (m_dragging || (pixel - *m_pressed).manhattanLength() >= QApplication::startDragDistance() / 2.0);
        m_band->setVisible(m_dragging && (m_band->isVisible() || event.modifiers() & Qt::ShiftModifier));
        if (m_band->isVisible())
            m_band->setGeometry(QRectF(*m_pressed, pixel).normalized().toRect());
        else if (m_dragging)
            m_canvas.panBy(pixel - *std::exchange(m_pressed, pixel));
        else
            m_canvas.setHovered(m_canvas.boxAt(pixel));
    } else if (event.button() != Qt::LeftButton && event.button() != Qt::MiddleButton) {
        return false;
    } else if (event.type() == QEvent::MouseButtonPress) {
        m_pressed = pixel;
        m_clickToggled = false;
    } else if (event.type() == QEvent::MouseButtonDblClick) {
        if (const BoxId box = m_canvas.boxAt(pixel); box.valid() && !m_clickToggled)
            m_canvas.toggle(box, pixel);
    } else {
        const bool wasPressed = std::exchange(m_pressed, std::nullopt).has_value();
        if (!std::exchange(m_dragging, false) && wasPressed && event.button() == Qt::LeftButton)
            click(pixel, event.modifiers());
        if (m_band->isVisible())
            selectInBand();
    }
    m_canvas.setCursor(m_band->isVisible() ? Qt::CrossCursor
                       : m_dragging        ? Qt::ClosedHandCursor
                       : m_usePicked       ? Qt::CrossCursor
                       : onTriangle(pixel) ? Qt::PointingHandCursor
                                           : Qt::ArrowCursor);
    return true;
}

void CanvasInput::click(QPointF pixel, Qt::KeyboardModifiers modifiers)
{
    const BoxId box = m_canvas.boxAt(pixel);
    const Entry entry = entryAt(pixel);
    const FoldedView& view = m_canvas.scene()->layout().view;
    if (onTriangle(pixel)) {
        m_clickToggled = true;
        m_canvas.toggle(box, pixel);
    } else if (m_usePicked && entry.node.valid()) {
        usePicked(entry.node);
    } else if (box.valid() && view.boxes[box].isStub()) {
        m_canvas.view().select(view.boxes[view.farEnds(box).front()].entry, View::Reveal::Yes);
    } else if (modifiers & (Qt::ControlModifier | Qt::ShiftModifier)) {
        m_canvas.view().toggleSelected(entry);
    } else {
        m_canvas.view().select(entry);
    }
}

/// A wheel zooms and a trackpad scrolls. Shift makes the wheel scroll, and Ctrl makes the trackpad zoom.
void CanvasInput::handleWheel(const QWheelEvent& event)
{
    const bool trackpad =
        event.deviceType() == QInputDevice::DeviceType::TouchPad || event.phase() != Qt::NoScrollPhase;
    const bool scrolls = (trackpad || event.modifiers() & Qt::ShiftModifier || event.angleDelta().y() == 0) &&
                         !(event.modifiers() & Qt::ControlModifier);
    if (scrolls)
        m_canvas.panBy(event.pixelDelta().isNull() ? event.angleDelta() : event.pixelDelta());
    else
        m_canvas.zoomAt(event.position(), std::pow(1.2, event.angleDelta().y() / 120.0));
}

bool CanvasInput::handleGesture(QEvent& event)
{
    if (event.type() == QEvent::NativeGesture) {
        const auto& gesture = static_cast<QNativeGestureEvent&>(event);
        if (gesture.gestureType() == Qt::ZoomNativeGesture)
            m_canvas.zoomAt(gesture.position(), 1 + gesture.value());
        else if (gesture.gestureType() == Qt::PanNativeGesture)
            m_canvas.panBy(gesture.delta());
        return true;
    }
    const auto* pinch = static_cast<QPinchGesture*>(static_cast<QGestureEvent&>(event).gesture(Qt::PinchGesture));
    if (pinch)
        m_canvas.zoomAt(m_canvas.mapFromGlobal(pinch->centerPoint()), pinch->scaleFactor());
    return pinch;
}

void CanvasInput::escape()
{
    View& view = m_canvas.view();
    if (m_usePicked)
        pickNode({}, nullptr);
    else if (view.state().focus != Focus())
        view.setFocus({});
    else
        view.select({});
}

bool CanvasInput::handleKey(const QKeyEvent& event)
{
    View& view = m_canvas.view();
    const Layout& layout = m_canvas.scene()->layout();
    const BoxId selected = layout.view.boxOf(view.selection());
    const auto go = [&](Direction direction) {
        const BoxId next =
            selected.valid() ? neighbourOf(layout, selected, direction) : firstBoxIn(layout, m_canvas.areaInView());
        if (next.valid()) {
            std::vector<Entry> entries = event.modifiers() & Qt::ShiftModifier ? view.selected() : std::vector<Entry>();
            std::erase(entries, layout.view.boxes[next].entry);
            entries.insert(entries.begin(), layout.view.boxes[next].entry);
            view.selectAll(std::move(entries));
        }
        m_canvas.revealSelection();
        return true;
    };
    switch (event.key()) {
    case Qt::Key_Up:
        return go(Direction::Up);
    case Qt::Key_Down:
        return go(Direction::Down);
    case Qt::Key_Left:
        return go(Direction::Left);
    case Qt::Key_Right:
        return go(Direction::Right);
    case Qt::Key_PageUp:
    case Qt::Key_PageDown:
        m_canvas.panBy({0, m_canvas.height() * (event.key() == Qt::Key_PageUp ? 0.85 : -0.85)});
        return true;
    case Qt::Key_Return:
    case Qt::Key_Enter:
    case Qt::Key_Space:
        if (m_usePicked && view.selection().node.valid())
            usePicked(view.selection().node);
        else if (selected.valid())
            m_canvas.toggle(selected);
        return true;
    case Qt::Key_Backspace:
        if (selected.valid() && layout.view.boxes[selected].frame.valid())
            m_canvas.toggle(layout.view.boxes[selected].frame);
        return true;
    case Qt::Key_F10: {
        QContextMenuEvent request(QContextMenuEvent::Keyboard, {}, m_canvas.menuPoint());
        return event.modifiers() == Qt::ShiftModifier && QApplication::sendEvent(&m_canvas, &request);
    }
    case Qt::Key_Escape:
        escape();
        return true;
    default:
        return false;
    }
}

void CanvasInput::showTooltip(const QHelpEvent& event)
{
    const BoxId box = m_canvas.boxAt(event.pos());
    if (!box.valid() || m_canvas.scene()->layout().view.boxes[box].kind == Kind::Frame)
        return QToolTip::hideText();
    const FoldedView::Box& shown = m_canvas.scene()->layout().view.boxes[box];
    QString text =
        shown.isStub() ? "Click to go to the other end" : tooltipOf(*m_canvas.scene(), box, entryAt(event.pos()));
    if (shown.kind == Kind::Folded || shown.isBundle())
        text += "\nDouble-click to open";
    QToolTip::showText(event.globalPos(), plainTooltip(text), &m_canvas);
}

} // namespace fxlens
