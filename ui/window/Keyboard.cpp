#include "ui/window/Keyboard.h"

#include "ui/panels/Parts.h"

#include <QAbstractSpinBox>
#include <QApplication>
#include <QComboBox>
#include <QKeyEvent>
#include <QLineEdit>
#include <QPainter>
#include <QPointer>
#include <QScrollArea>
#include <QScrollBar>
#include <QSlider>
#include <QTabBar>
#include <algorithm>

namespace fxlens {
namespace {

template <typename... Kinds>
bool isAnyOf(const QObject* object)
{
    return (qobject_cast<const Kinds*>(object) || ...);
}

void listLaidOut(const QLayout& layout, QWidgetList& widgets)
{
    QList<QLayoutItem*> items;
    for (int index = 0; index < layout.count(); ++index)
        items << layout.itemAt(index);
    if (layout.inherits("QFormLayout")) // whose items are in the order of their making
        std::ranges::stable_sort(items, {}, [](const QLayoutItem* item) { return item->geometry().top(); });
    for (QLayoutItem* item : items) {
        if (item->widget())
            widgets << item->widget();
        else if (item->layout())
            listLaidOut(*item->layout(), widgets);
    }
}

/// Each comes before what it holds. Those that no layout places go from top to bottom.
void listOnShow(const QWidget& parent, QWidgetList& widgets)
{
    QWidgetList children;
    if (parent.layout())
        listLaidOut(*parent.layout(), children);
    QWidgetList loose = parent.findChildren<QWidget*>(Qt::FindDirectChildrenOnly);
    loose.removeIf([&](QWidget* child) { return children.contains(child); });
    std::ranges::stable_sort(loose, {}, [](const QWidget* child) { return std::pair(child->y(), child->x()); });
    for (QWidget* child : children + loose) {
        if (child->isVisible() && !child->isWindow() && !child->size().isEmpty())
            listOnShow(*child, widgets << child);
    }
}

class FocusRing : public QWidget
{
public:
    explicit FocusRing(QWidget& focused)
        : QWidget(&focused)
    {
        setObjectName("focusRing");
        setAttribute(Qt::WA_TransparentForMouseEvents);
        follow();
        show();
    }

    void follow()
    {
        setGeometry(parentWidget()->rect());
        setMask(QRegion(rect()) - rect().adjusted(4, 4, -4, -4));
    }

protected:
    void paintEvent(QPaintEvent*) override
    {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(QPen(themeOf(*window()).accent, 1.5));
        painter.drawRoundedRect(QRectF(rect()).adjusted(0.75, 0.75, -0.75, -0.75), 5, 5);
    }
};

bool liesInScrollingPanel(const QObject* object)
{
    while (object && !isAnyOf<QScrollArea>(object))
        object = object->parent();
    return object && static_cast<const QScrollArea*>(object)->verticalScrollBar()->isVisible();
}

class ControlWatcher : public QObject
{
public:
    using QObject::QObject;

protected:
    bool eventFilter(QObject* object, QEvent* event) override
    {
        const QEvent::Type type = event->type();
        if (m_ring && object == m_ring->parent() && type == QEvent::FocusOut)
            delete m_ring;
        else if (m_ring && object == m_ring->parent() && type == QEvent::Resize)
            m_ring->follow();
        if (type == QEvent::KeyPress || type == QEvent::MouseButtonPress)
            m_isTyping = type == QEvent::KeyPress;
        if ((type != QEvent::FocusIn && type != QEvent::KeyPress && type != QEvent::Wheel) || !isOurs(object))
            return false;
        if (type == QEvent::FocusIn)
            ring(*static_cast<QWidget*>(object), static_cast<QFocusEvent*>(event)->reason());
        if (auto* button = qobject_cast<QPushButton*>(object); button && type == QEvent::KeyPress) {
            const int key = static_cast<QKeyEvent*>(event)->key();
            if (key == Qt::Key_Return || key == Qt::Key_Enter) {
                button->click();
                return true;
            }
        }
        if (type != QEvent::Wheel || !isAnyOf<QComboBox, QAbstractSpinBox, QSlider>(object) ||
            !liesInScrollingPanel(object))
            return false;
        event->ignore(); // which hands it on
        return true;
    }

private:
    [[nodiscard]] bool isOurs(const QObject* object) const
    {
        while (object && object != parent())
            object = object->parent();
        return object != nullptr;
    }

    /// Fields, buttons and tabs have their look from the style sheet, and the canvas paints its own.
    void ring(QWidget& widget, Qt::FocusReason reason)
    {
        if (!m_isTyping || widget.isWindow() || widget.inherits("fxlens::Canvas") ||
            (reason != Qt::TabFocusReason && reason != Qt::BacktabFocusReason) ||
            isAnyOf<QLineEdit, QComboBox, QAbstractSpinBox, QAbstractButton, QTabBar>(&widget))
            return;
        delete m_ring;
        m_ring = new FocusRing(widget);
    }

    QPointer<FocusRing> m_ring;
    bool m_isTyping = false;
};

class FocusScope : public QWidget
{
public:
    explicit FocusScope(QWidget& home)
        : m_home(&home)
    {
    }

protected:
    bool focusNextPrevChild(bool forward) override
    {
        QWidgetList widgets;
        listOnShow(*this, widgets);
        if (!forward)
            std::ranges::reverse(widgets);
        const qsizetype current = widgets.indexOf(window()->focusWidget());
        if (current < 0 && goHome()) // it has just been hidden
            return true;
        std::ranges::rotate(widgets, widgets.begin() + current + 1);
        const auto next = std::ranges::find_if(widgets, [](const QWidget* widget) {
            return widget->focusPolicy() & Qt::TabFocus && widget->isEnabled() && !widget->focusProxy();
        });
        if (next != widgets.end())
            (*next)->setFocus(forward ? Qt::TabFocusReason : Qt::BacktabFocusReason);
        return next != widgets.end();
    }

    void keyPressEvent(QKeyEvent* event) override { event->setAccepted(event->key() == Qt::Key_Escape && goHome()); }

private:
    bool goHome()
    {
        if (!m_home || !m_home->isVisible())
            return false;
        m_home->setFocus(Qt::TabFocusReason);
        return true;
    }

    QPointer<QWidget> m_home;
};

} // namespace

QWidget* makeFocusScope(QWidget& home)
{
    return new FocusScope(home);
}

void watchControls(QWidget& window)
{
    QApplication::instance()->installEventFilter(new ControlWatcher(&window));
}

} // namespace fxlens
