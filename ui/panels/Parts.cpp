#include "ui/panels/Parts.h"

#include "ui/panels/Shortening.h"

#include <QFileDialog>
#include <QHeaderView>
#include <QPainter>
#include <QShortcut>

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

class FaintDelegate : public ShorteningDelegate
{
public:
    using ShorteningDelegate::ShorteningDelegate;

    /// Such a column fits its contents, and must leave the names their room.
    [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        const int widest = std::max(120, static_cast<QWidget*>(parent())->width() / 4);
        return ShorteningDelegate::sizeHint(option, index).boundedTo({widest, QWIDGETSIZE_MAX});
    }

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override
    {
        ShorteningDelegate::initStyleOption(option, index);
        option->palette.setColor(QPalette::Text, themeOf(*static_cast<QWidget*>(parent())).faintText);
    }
};

/// Among text that wraps, Qt keeps room for the height that a list asks for, whatever its minimum.
class ModestList : public QTreeWidget
{
public:
    [[nodiscard]] QSize sizeHint() const override { return {QTreeWidget::sizeHint().width(), minimumHeight()}; }
};

QBoxLayout* filled(QBoxLayout* box, std::initializer_list<LayoutPart> parts, std::optional<QMargins> margins,
                   int spacing)
{
    if (margins)
        box->setContentsMargins(*margins);
    box->setSpacing(spacing);
    for (const LayoutPart& part : parts)
        part.add(*box);
    return box;
}

} // namespace

const Theme& themeOf(const QWidget& widget)
{
    return Theme::of(widget.palette().color(QPalette::WindowText).lightness() > 127);
}

LayoutPart fixedRoom(int pixels)
{
    LayoutPart part;
    part.add = [pixels](QBoxLayout& box) { box.addSpacing(pixels); };
    return part;
}

LayoutPart spareRoom(int stretch)
{
    LayoutPart part;
    part.add = [stretch](QBoxLayout& box) { box.addStretch(stretch); };
    return part;
}

QBoxLayout* makeRow(QWidget* owner, std::initializer_list<LayoutPart> parts, std::optional<QMargins> margins,
                    int spacing)
{
    return filled(new QHBoxLayout(owner), parts, margins, spacing);
}

QBoxLayout* makeColumn(QWidget* owner, std::initializer_list<LayoutPart> parts, std::optional<QMargins> margins,
                       int spacing)
{
    return filled(new QVBoxLayout(owner), parts, margins, spacing);
}

QString askWhereToSave(QWidget* parent, const QString& title, const QString& kind, const QString& suffix,
                       const QString& folder, const QString& proposal)
{
    QFileDialog dialog(parent, title, folder, kind + " (*." + suffix + ')');
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix(suffix);
    dialog.selectFile(proposal);
    return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().front() : QString();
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

void showText(QLabel& label, const QString& text)
{
    label.setText(text);
    label.setVisible(!text.isEmpty());
}

void floatAbove(QWidget& widget, QWidget* parent, const QString& title, QSize size)
{
    widget.setParent(parent, Qt::Dialog);
    widget.setWindowTitle(title);
    widget.resize(size);
    new QShortcut(Qt::Key_Escape, &widget, &widget, &QWidget::close);
}

void setUpList(QTreeView& list, const QString& name, int stretched)
{
    named(&list, name.toLower(), name);
    list.setItemDelegate(new ShorteningDelegate(&list));
    list.setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    list.setHeaderHidden(true);
    list.setRootIsDecorated(false);
    list.setUniformRowHeights(true);
    list.setMinimumHeight(72);
    list.setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored); // or its panel scrolls to make room for no row
    list.header()->setStretchLastSection(false);
    list.header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    list.header()->setSectionResizeMode(stretched, QHeaderView::Stretch);
}

QTreeWidget* makeList(const QString& name, int columns)
{
    auto* list = new ModestList;
    list->setColumnCount(columns);
    setUpList(*list, name, 0);
    list->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    for (int column = 1; column < columns; ++column)
        list->setItemDelegateForColumn(column, makeFaintDelegate(list));
    return list;
}

QTreeWidgetItem* addRow(QTreeWidget* list, const QStringList& columns)
{
    auto* item = new QTreeWidgetItem(list, columns);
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
