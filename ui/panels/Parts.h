#pragma once

#include "ui/scene/Theme.h"

#include <QIcon>
#include <functional>

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QTreeWidget>
#include <functional>

/// Small pieces that the panels are made of.
namespace fxlens {

/// The theme that a widget's palette belongs to.
[[nodiscard]] const Theme& themeOf(const QWidget& widget);

/// Tests find a widget by its object name, and a screen reader speaks the other.
template <typename Widget>
Widget* named(Widget* widget, const QString& objectName, const QString& accessibleName = {})
{
    widget->setObjectName(objectName);
    widget->setAccessibleName(accessibleName);
    return widget;
}

/// The style sheet gives each role its look.
template <typename Widget>
Widget* withRole(Widget* widget, const char* role)
{
    widget->setProperty("role", role);
    return widget;
}

/// One place in a row or a column: a widget, a layout, or else empty room.
struct LayoutPart {
    LayoutPart(QWidget* widget, int stretch = 0, Qt::Alignment alignment = {})
        : add([=](QBoxLayout& box) { box.addWidget(widget, stretch, alignment); })
    {
    }
    LayoutPart(QLayout* layout, int stretch = 0)
        : add([=](QBoxLayout& box) { box.addLayout(layout, stretch); })
    {
    }
    LayoutPart() = default;

    std::function<void(QBoxLayout&)> add;
};
/// It takes this share of the room that is left over.
[[nodiscard]] LayoutPart grown(auto* part, int stretch = 1)
{
    return {part, stretch};
}
[[nodiscard]] LayoutPart fixedRoom(int pixels);
[[nodiscard]] LayoutPart spareRoom(int stretch = 0);

/// The owner may be null, for a layout that goes into another. Margins and spacing are the style's unless given.
QBoxLayout* makeRow(QWidget* owner, std::initializer_list<LayoutPart> parts, std::optional<QMargins> margins = {},
                    int spacing = -1);
QBoxLayout* makeColumn(QWidget* owner, std::initializer_list<LayoutPart> parts, std::optional<QMargins> margins = {},
                       int spacing = -1);

/// Asks for a file to write, and returns nothing if the user cancels. A name that is typed without a suffix gets one.
[[nodiscard]] QString askWhereToSave(QWidget* parent, const QString& title, const QString& kind, const QString& suffix,
                                     const QString& folder, const QString& proposal);

/// A section's title, in small capitals.
[[nodiscard]] QLabel* makeHeading(const QString& text);
/// Faint plain text that wraps.
[[nodiscard]] QLabel* makeNote(const QString& text = {});
/// Hides the label while it has no text.
void showText(QLabel& label, const QString& text);
/// Makes a widget a window of its own above its parent's, which Escape closes.
void floatAbove(QWidget& widget, QWidget* parent, const QString& title, QSize size);

/// A list without a header. One column stretches, and the others fit their contents. It must have its model.
void setUpList(QTreeView& list, const QString& name, int stretched);
/// Such a list, whose first column stretches.
[[nodiscard]] QTreeWidget* makeList(const QString& name, int columns);

/// Appends a row of plain text, with all columns but the first aligned right.
QTreeWidgetItem* addRow(QTreeWidget* list, const QStringList& columns);
/// Calls `choose` with a row's number when it is clicked, or when Enter is pressed on it.
void onRowChosen(QTreeView* list, const std::function<void(int)>& choose);
/// Paints the text of a column faintly.
[[nodiscard]] QAbstractItemDelegate* makeFaintDelegate(QWidget* owner);

/// A round dot, or a square one for an error, so that shape tells them apart as well as colour.
[[nodiscard]] QIcon severityIcon(Severity severity);
[[nodiscard]] QIcon swatchIcon(const QColor& colour);

} // namespace fxlens
