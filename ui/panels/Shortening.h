#pragma once

#include <QLabel>
#include <QStyledItemDelegate>

namespace fxlens {

/// Makes a name fit a width and still differ from `others`: it keeps the word at which it first departs from each of
/// them, and gives up the rest for ellipses. Linear in the length of all the names.
[[nodiscard]] QString shortened(const QString& name, const QStringList& others, const QFontMetrics& metrics, int width);

/// The same for a cell, among those that can be on the screen with it.
[[nodiscard]] QString shortened(const QModelIndex& cell, const QFontMetrics& metrics, int width,
                                int role = Qt::DisplayRole);

/// A note of one line that takes the room it gets. If that is too little it ends in an ellipsis, and has a tooltip.
[[nodiscard]] QLabel* makeLine(const QString& text = {});

/// Paints the cells of every list. It shortens those that do not fit, and has the whole text as a tooltip.
class ShorteningDelegate : public QStyledItemDelegate
{
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    bool helpEvent(QHelpEvent* event, QAbstractItemView* view, const QStyleOptionViewItem& option,
                   const QModelIndex& index) override;

    /// What `paint` draws.
    [[nodiscard]] QStyleOptionViewItem fitted(QStyleOptionViewItem option, const QModelIndex& index) const;
};

} // namespace fxlens
