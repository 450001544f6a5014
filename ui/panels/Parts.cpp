#include "ui/panels/Parts.h"

#include <QHeaderView>
#include <QLabel>
#include <QPainter>
#include <QShortcut>
#include <QStyledItemDelegate>
#include <QTreeWidget>

namespace fxlens {
namespace {

QIcon dotIcon(const QColor& colour, double radius)
{
    constexpr int Side = 48;
    QPixmap pixmap(Side, Side);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(colour);
    painter.drawRoundedRect(QRectF(9, 9, 30, 30), radius, radius);
    painter.end();
    QIcon icon(pixmap);
    icon.addPixmap(pixmap, QIcon::Selected);
    return icon;
}

class FaintDelegate : public QStyledItemDelegate
{
public:
    using QStyledItemDelegate::QStyledItemDelegate;

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override
    {
        QStyledItemDelegate::initStyleOption(option, index);
        option->palette.setColor(QPalette::Text, themeOf(*static_cast<QWidget*>(parent())).faintText);
    }
};

} // namespace

const Theme& themeOf(const QWidget& widget)
{
    return Theme::of(widget.palette().color(QPalette::WindowText).lightness() > 127);
}

QLabel* makeHeading(const QString& text)
{
    auto* label = new QLabel(text.toUpper());
    label->setTextFormat(Qt::PlainText);
    label->setProperty("role", "heading");
    return label;
}

QLabel* makeNote(const QString& text)
{
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    label->setWordWrap(true);
    label->setProperty("role", "note");
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    return label;
}

QTreeWidget* makeList(const QString& name, int columns)
{
    auto* list = new QTreeWidget;
    list->setObjectName(name.toLower());
    list->setAccessibleName(name);
    list->setColumnCount(columns);
    list->setHeaderHidden(true);
    list->setRootIsDecorated(false);
    list->setUniformRowHeights(true);
    list->setMinimumHeight(30);
    list->header()->setStretchLastSection(false);
    list->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    list->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    for (int column = 1; column < columns; ++column)
        list->setItemDelegateForColumn(column, makeFaintDelegate(list));
    return list;
}

QTreeWidgetItem* addRow(QTreeWidget* list, const QStringList& columns)
{
    auto* item = new QTreeWidgetItem(list, columns);
    if (needsShaping(columns.front()))
        item->setFont(0, shaped(list->font()));
    for (int column = 1; column < columns.size(); ++column)
        item->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    return item;
}

void onRowChosen(QTreeView* list, const std::function<void(int)>& choose)
{
    const auto chooseCurrent = [list, choose] {
        if (list->currentIndex().isValid())
            choose(list->currentIndex().row());
    };
    QObject::connect(list, &QTreeView::clicked, list, chooseCurrent);
    for (const Qt::Key key : {Qt::Key_Return, Qt::Key_Enter})
        new QShortcut(key, list, list, chooseCurrent, Qt::WidgetShortcut);
}

QAbstractItemDelegate* makeFaintDelegate(QWidget* owner)
{
    return new FaintDelegate(owner);
}

QIcon severityIcon(Severity severity)
{
    return dotIcon(Theme::of(false).colour(severity), severity == Severity::Error ? 5 : 15);
}

QIcon swatchIcon(const QColor& colour)
{
    return dotIcon(colour, 8);
}

} // namespace fxlens
