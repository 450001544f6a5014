#include "ui/panels/Parts.h"
#include "ui/window/Menus.h"

#include <QKeyEvent>
#include <QLineEdit>
#include <QMainWindow>
#include <QMenuBar>
#include <QPointer>
#include <QRegularExpression>

namespace fxlens {
namespace {

struct Command {
    QString path; ///< `View › Theme › Dark`
    QPointer<QAction> action;
};

/// Menus that fill themselves when they open are given the chance to.
void collect(const QList<QAction*>& actions, const QString& prefix, std::vector<Command>& commands)
{
    static const QRegularExpression Mnemonic("&(.)");
    for (QAction* action : actions) {
        if (action->isSeparator() || !action->isEnabled() || !action->isVisible())
            continue;
        const QString path = prefix + action->text().replace(Mnemonic, "\\1");
        if (QMenu* menu = action->menu()) {
            emit menu->aboutToShow();
            collect(menu->actions(), path + " › ", commands);
        } else if (action->objectName() != "Command Palette") {
            commands.push_back({path, action});
        }
    }
}

class CommandPalette : public QFrame
{
public:
    explicit CommandPalette(QMainWindow& window)
        : QFrame(&window, Qt::Popup)
        , m_field(named(new QLineEdit, "command", "Command"))
        , m_list(makeList("Commands", 2))
        , m_nothing(makeNote("No command matches. Some need a graph, a selection or their lens."))
    {
        setObjectName("palette");
        setAttribute(Qt::WA_DeleteOnClose);
        collect(window.menuBar()->actions(), {}, m_commands);
        for (const Command& command : m_commands)
            addRow(m_list, {command.path, command.action->shortcut().toString(QKeySequence::NativeText)});

        m_field->setPlaceholderText("Type a command");
        m_list->setFocusPolicy(Qt::NoFocus);
        makeColumn(this, {m_field, m_nothing, grown(m_list)});
        const QSize size = QSize(560, 400).boundedTo(window.size());
        setGeometry({window.mapToGlobal(QPoint((window.width() - size.width()) / 2, 70)), size});

        connect(m_field, &QLineEdit::textChanged, this, &CommandPalette::filter);
        connect(m_field, &QLineEdit::returnPressed, this, &CommandPalette::runCurrent);
        connect(m_list, &QTreeWidget::clicked, this, &CommandPalette::runCurrent);
        filter({});
        m_field->setFocus();
    }

protected:
    void keyPressEvent(QKeyEvent* event) override
    {
        if (QList<int>{Qt::Key_Up, Qt::Key_Down, Qt::Key_PageUp, Qt::Key_PageDown}.contains(event->key()))
            static_cast<QObject*>(m_list)->event(event);
        else
            QFrame::keyPressEvent(event);
    }

private:
    /// Keeps the commands that have every word, and picks the first whose own name starts with one.
    void filter(const QString& query)
    {
        const QStringList words = query.split(' ', Qt::SkipEmptyParts);
        QTreeWidgetItem* first = nullptr;
        QTreeWidgetItem* best = nullptr;
        for (int row = 0; row < m_list->topLevelItemCount(); ++row) {
            QTreeWidgetItem* item = m_list->topLevelItem(row);
            const QString path = item->text(0);
            item->setHidden(!std::ranges::all_of(
                words, [&](const QString& word) { return path.contains(word, Qt::CaseInsensitive); }));
            if (item->isHidden())
                continue;
            first = first ? first : item;
            if (!best && path.section(" › ", -1).startsWith(words.value(0), Qt::CaseInsensitive))
                best = item;
        }
        m_list->setCurrentItem(best ? best : first);
        m_nothing->setVisible(!first);
    }

    void runCurrent()
    {
        const int row = m_list->currentIndex().row();
        if (row < 0)
            return;
        const QPointer<QAction> action = m_commands[static_cast<std::size_t>(row)].action;
        close();
        if (action) // once the palette is gone, since a command may open a dialog
            QMetaObject::invokeMethod(action, &QAction::trigger, Qt::QueuedConnection);
    }

    std::vector<Command> m_commands;
    QLineEdit* m_field;
    QTreeWidget* m_list;
    QLabel* m_nothing;
};

} // namespace

void showCommandPalette(QMainWindow& window)
{
    (new CommandPalette(window))->show();
}

} // namespace fxlens
