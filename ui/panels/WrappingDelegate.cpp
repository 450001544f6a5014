#include "ui/panels/WrappingDelegate.h"

#include "ui/panels/Shortening.h"

#include <QGuiApplication>
#include <QHeaderView>
#include <QTreeView>

namespace fxlens {
namespace {

constexpr int ShortList = 3;
constexpr int LongList = 500;
constexpr int MostLines = 6;

class WrappingDelegate : public ShorteningDelegate
{
public:
    explicit WrappingDelegate(QTreeView& list)
        : ShorteningDelegate(&list)
        , m_list(list)
    {
    }

    [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        constexpr int Margins = 12;
        QStyleOptionViewItem oneLine = option;
        oneLine.features &= ~QStyleOptionViewItem::WrapText;
        const QSize size = ShorteningDelegate::sizeHint(oneLine, index);
        if (!wraps(index))
            return size;
        const QFontMetrics& metrics = option.fontMetrics;
        const QRect room(0, 0, m_list.columnWidth(index.column()) - Margins, 0);
        const int height = metrics.boundingRect(room, Qt::TextWordWrap, index.data().toString()).height();
        const int lines = index.row() == m_list.currentIndex().row() ? MostLines : 2;
        return size + QSize(0, std::clamp(height - metrics.height(), 0, (lines - 1) * metrics.lineSpacing()));
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        if (!wraps(index))
            return ShorteningDelegate::paint(painter, option, index);
        QStyleOptionViewItem shown = option;
        shown.features |= QStyleOptionViewItem::WrapText;
        QStyledItemDelegate::paint(painter, shown, index); // NOLINT(bugprone-parent-virtual-call)
    }

private:
    [[nodiscard]] bool wraps(const QModelIndex& index) const
    {
        const int rows = index.model()->rowCount();
        return rows <= ShortList || (rows <= LongList && index.row() == m_list.currentIndex().row());
    }

    QTreeView& m_list;
};

} // namespace

void wrapColumn(QTreeView& list, int column)
{
    auto* delegate = new WrappingDelegate(list);
    list.setItemDelegateForColumn(column, delegate);
    list.setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    const auto measureAgain = [&list, delegate] {
        list.setUniformRowHeights(list.model()->rowCount() > LongList);
        if (!list.uniformRowHeights())
            emit delegate->sizeHintChanged({});
    };
    QObject::connect(list.model(), &QAbstractItemModel::modelReset, delegate, measureAgain);
    QObject::connect(list.header(), &QHeaderView::sectionResized, delegate, measureAgain, Qt::QueuedConnection);
    // After the release, so that the row under the pointer stays there throughout a click.
    QObject::connect(&list, &QTreeView::clicked, delegate, measureAgain);
    QObject::connect(list.selectionModel(), &QItemSelectionModel::currentRowChanged, delegate, [measureAgain] {
        if (QGuiApplication::mouseButtons() == Qt::NoButton)
            measureAgain();
    });
}

} // namespace fxlens
