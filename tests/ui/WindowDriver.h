#pragma once

#include "ui/canvas/Canvas.h"
#include "ui/window/MainWindow.h"

#include <QTemporaryDir>

namespace fxlens::test {

/// A real window on show, and the means to work it as a user does. Each step waits for the work that it starts.
class WindowDriver
{
public:
    WindowDriver();

    MainWindow window{{.remembers = false}};
    OpenDocument& document = window.document();
    Edits& edits = window.edits();
    View& view = window.view();
    Canvas& canvas = window.canvas();
    QTemporaryDir folder;

    /// Writes a file into the temporary folder, and returns its path.
    QString write(const QString& name, const QByteArray& contents) const;
    void open(const QString& path);
    void paste(const std::string& text);
    void settle();

    /// A node by its name, or else a group by its path.
    [[nodiscard]] Entry entry(const char* name) const;
    /// A point on the title of its box.
    [[nodiscard]] QPoint pointOn(const char* name) const;
    [[nodiscard]] QString selected() const;
    /// The text of the banner; empty if it is hidden.
    [[nodiscard]] QString banner() const;

    void click(const char* name);
    void doubleClick(const char* name);
    void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {});
    /// Replaces the text of a field by typing.
    void type(const char* field, const QString& text);
    /// Triggers a menu entry, by its text without `&` and `…`.
    void choose(const char* action);
    /// Triggers the entry of the canvas's context menu that has this in its text.
    void chooseInContextMenu(const char* name, const QString& text);
    void chooseInContextMenu(QPoint point, const QString& text);
    void clickRow(const char* list, int row, int column = 0);

    template <typename Widget>
    [[nodiscard]] Widget& find(const char* name) const
    {
        auto* widget = window.findChild<Widget*>(name);
        if (!widget)
            qFatal("the window has no %s", name);
        return *widget;
    }
};

} // namespace fxlens::test
