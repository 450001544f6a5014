#include "ui/window/Menus.h"

#include <QComboBox>
#include <QMenu>
#include <QPushButton>
#include <QToolButton>

namespace fxlens {
namespace {

QString nameOf(const QWidget& widget, const QString& text)
{
    return widget.accessibleName().isEmpty() ? text : widget.accessibleName().replace('&', "&&");
}

QMenu* menuOf(const QAbstractButton& button)
{
    if (const auto* push = qobject_cast<const QPushButton*>(&button))
        return push->menu();
    const auto* tool = qobject_cast<const QToolButton*>(&button);
    return tool ? tool->menu() : nullptr;
}

void addButton(QMenu& menu, QAbstractButton& button)
{
    const QString name = nameOf(button, button.text());
    if (name.isEmpty())
        return;
    QAction* action = menu.addAction(name, &button, &QAbstractButton::click);
    action->setMenu(menuOf(button));
    action->setCheckable(button.isCheckable());
    action->setChecked(button.isChecked());
    action->setEnabled(button.isEnabled());
}

void addChoice(QMenu& menu, QComboBox& choice)
{
    constexpr int MostItems = 40;
    QMenu* items = menu.addMenu(nameOf(choice, "Choice"));
    items->setEnabled(choice.isEnabled());
    for (int index = 0; index < std::min(choice.count(), MostItems); ++index) {
        QAction* action = items->addAction(choice.itemText(index).replace('&', "&&"), &choice, [&choice, index] {
            choice.setCurrentIndex(index);
            emit choice.activated(index);
        });
        action->setSeparator(action->text().isEmpty());
        action->setCheckable(true);
        action->setChecked(index == choice.currentIndex());
    }
}

} // namespace

void addPanelActions(QMenu& menu, QWidget& panel)
{
    for (QWidget* widget : panel.findChildren<QWidget*>()) {
        if (!widget->isVisibleTo(&panel) || widget->window() != panel.window())
            continue;
        if (auto* button = qobject_cast<QAbstractButton*>(widget))
            addButton(menu, *button);
        else if (auto* choice = qobject_cast<QComboBox*>(widget))
            addChoice(menu, *choice);
    }
}

} // namespace fxlens
