#pragma once

#include "ui/scene/Theme.h"

#include <QIcon>
#include <functional>

class QAbstractItemDelegate;
class QLabel;
class QTreeView;
class QTreeWidget;
class QTreeWidgetItem;
class QWidget;

/// Small pieces that the panels are made of.
namespace fxlens {

/// The theme that a widget's palette belongs to.
[[nodiscard]] const Theme& themeOf(const QWidget& widget);

/// A section's title, in small capitals.
[[nodiscard]] QLabel* makeHeading(const QString& text);
/// Faint plain text that wraps.
[[nodiscard]] QLabel* makeNote(const QString& text = {});
/// A list without a header. Its first column stretches, and the others fit their contents.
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
