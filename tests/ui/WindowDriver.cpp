#include "tests/ui/WindowDriver.h"

#include "tests/support/Support.h"
#include "ui/session/Search.h"
#include "ui/window/FileActions.h"

#include <QApplication>
#include <QClipboard>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QTest>
#include <QTreeView>

namespace fxlens::test {

WindowDriver::WindowDriver()
{
    window.show();
    window.activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(&window));
}

QString WindowDriver::write(const QString& name, const QByteArray& contents) const
{
    QFile file(folder.filePath(name));
    if (!file.open(QIODevice::WriteOnly) || file.write(contents) != contents.size())
        qFatal("cannot write %s", qPrintable(name));
    return file.fileName();
}

void WindowDriver::settle()
{
    QTRY_VERIFY_WITH_TIMEOUT(!view.isBusy() && !window.search().isSearching(), 60000);
    QApplication::processEvents();
}

void WindowDriver::open(const QString& path)
{
    window.files().open({path});
    settle();
}

void WindowDriver::paste(const std::string& text)
{
    QApplication::clipboard()->setText(qt(text));
    press(Qt::Key_V, Qt::ControlModifier);
}

Entry WindowDriver::entry(const char* name) const
{
    const NodeId node = document.model()->graph.find(name);
    return node.valid() ? Entry::of(node) : Entry::of(document.model()->tree.find(name));
}

QPoint WindowDriver::pointOn(const char* name) const
{
    return (canvas.pixelRectOf(entry(name)).topLeft() + QPointF(50, 14) * canvas.camera().scale).toPoint();
}

QString WindowDriver::selected() const
{
    return view.selection().valid() ? qt(document.model()->nameOf(view.selection())) : QString();
}

QString WindowDriver::banner() const
{
    const auto& label = find<QLabel>("bannerText");
    return label.isVisible() ? label.text() : QString();
}

void WindowDriver::click(const char* name)
{
    QTest::mouseClick(&canvas, Qt::LeftButton, {}, pointOn(name));
    settle();
}

void WindowDriver::doubleClick(const char* name)
{
    QTest::mouseDClick(&canvas, Qt::LeftButton, {}, pointOn(name));
    settle();
}

void WindowDriver::press(Qt::Key key, Qt::KeyboardModifiers modifiers)
{
    QTest::keyClick(window.focusWidget() ? window.focusWidget() : &window, key, modifiers);
    settle();
}

void WindowDriver::type(const char* field, const QString& text)
{
    auto& edit = find<QLineEdit>(field);
    edit.setFocus();
    edit.clear();
    QTest::keyClicks(&edit, text);
    settle();
}

void WindowDriver::choose(const char* action)
{
    QVERIFY2(find<QAction>(action).isEnabled(), action);
    find<QAction>(action).trigger();
    settle();
}

void WindowDriver::chooseInContextMenu(const char* name, const QString& text)
{
    chooseInContextMenu(pointOn(name), text);
}

void WindowDriver::chooseInContextMenu(QPoint point, const QString& text)
{
    QContextMenuEvent request(QContextMenuEvent::Mouse, point, canvas.mapToGlobal(point));
    QApplication::sendEvent(&canvas, &request);
    auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
    QVERIFY(menu);
    const QList<QAction*> actions = menu->actions();
    const auto found = std::find_if(actions.begin(), actions.end(),
                                    [&](QAction* action) { return action->text().remove('&').contains(text); });
    QVERIFY2(found != actions.end(), qPrintable(text));
    QTest::mouseClick(menu, Qt::LeftButton, {}, menu->actionGeometry(*found).center());
    if (!QApplication::activeModalWidget()) {
        window.activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(&window));
    }
    settle();
}

void WindowDriver::clickRow(const char* list, int row, int column)
{
    auto& view = find<QTreeView>(list);
    const QModelIndex index = view.model()->index(row, column);
    QVERIFY(view.isVisible() && index.isValid());
    view.scrollTo(index);
    QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, view.visualRect(index).center());
    settle();
}

} // namespace fxlens::test
