#include "ui/panels/OutlineModel.h"
#include "ui/panels/Panels.h"
#include "ui/panels/Parts.h"
#include "ui/panels/Shortening.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QPainter>
#include <QScopedValueRollback>

namespace fxlens {
namespace {

/// Ends a row with its count of nodes and its dot for findings, and leaves the name all the room that they do not take.
class OutlineDelegate : public ShorteningDelegate
{
public:
    using ShorteningDelegate::ShorteningDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        constexpr int Dot = 16;
        const Theme& theme = themeOf(*option.widget);
        if (option.state & QStyle::State_Selected)
            painter->fillRect(option.rect, theme.accentTint);
        QRect room = option.rect.adjusted(0, 0, -6, 0);
        if (const QString count = index.data(OutlineModel::CountRole).toString(); !count.isEmpty()) {
            painter->setPen(theme.faintText);
            painter->drawText(room, Qt::AlignRight | Qt::AlignVCenter, count);
            room.adjust(0, 0, -option.fontMetrics.horizontalAdvance(count) - 4, 0);
        }
        if (const auto worst = static_cast<Severity>(index.data(OutlineModel::SeverityRole).toInt());
            worst != Severity::Note) {
            room.adjust(0, 0, -Dot, 0);
            severityIcon(worst).paint(painter, {room.right(), room.center().y() - Dot / 2 + 1, Dot, Dot});
        }
        QStyleOptionViewItem name = option;
        name.rect = room;
        ShorteningDelegate::paint(painter, name, index);
    }
};

class OutlinePanel : public QWidget
{
public:
    OutlinePanel(OpenDocument& document, View& view)
        : m_document(document)
        , m_view(view)
    {
        m_tree->setModel(m_model);
        m_tree->setHeaderHidden(true);
        m_tree->setUniformRowHeights(true);
        m_tree->setIndentation(14);
        m_tree->setItemDelegate(new OutlineDelegate(this));

        QLabel* heading = makeHeading("Outline");
        heading->setIndent(8);
        setMinimumWidth(170);
        makeColumn(this, {heading, m_tree}, QMargins(6, 14, 4, 0));

        connect(&document, &OpenDocument::modelChanged, this, [this] {
            const QScopedValueRollback following(m_following, true);
            m_model->setGraph(m_document.model());
        });
        const auto showFindings = [this] {
            if (m_document.model())
                m_model->setFindings(m_document.analysis()->reportOf(m_view.lens())->findings);
            m_tree->viewport()->update();
        };
        connect(&document, &OpenDocument::analysisChanged, this, showFindings);
        connect(&view, &View::lensChanged, this, showFindings);
        connect(&view, &View::viewChanged, this, [this] { followView({}); });
        connect(&view, &View::selectionChanged, this, &OutlinePanel::followSelection);

        connect(m_tree, &QTreeView::expanded, this, [this](const QModelIndex& index) { setOpen(index, true); });
        connect(m_tree, &QTreeView::collapsed, this, [this](const QModelIndex& index) { setOpen(index, false); });
        const auto select = [this](const QModelIndex& index) {
            if (!m_following && index.isValid())
                m_view.select(m_model->entryAt(index), View::Reveal::Yes);
        };
        connect(m_tree->selectionModel(), &QItemSelectionModel::selectionChanged, this,
                [this, select] { select(m_tree->selectionModel()->selectedRows().value(0)); });
        connect(m_tree, &QTreeView::clicked, this, select);
    }

private:
    /// A stack's row has no state in the view: it stays as the user left it, unless one of its members is open.
    void followView(const QModelIndex& parent)
    {
        const QScopedValueRollback following(m_following, true);
        const OpenGroups& open = m_view.state().open;
        for (int row = 0; row < m_model->rowCount(parent); ++row) {
            const QModelIndex index = m_model->index(row, 0, parent);
            const Entry entry = m_model->entryAt(index);
            const auto groups = m_document.model()->groupsOf(entry);
            const bool anyOpen =
                std::any_of(groups.begin(), groups.end(), [&](GroupId group) { return open.contains(group); });
            if (!groups.empty() && (anyOpen || !entry.isStack()))
                m_tree->setExpanded(index, anyOpen);
            if (!groups.empty() && m_tree->isExpanded(index))
                followView(index);
        }
    }

    void followSelection()
    {
        const QScopedValueRollback following(m_following, true);
        QModelIndex shown = m_model->indexOf(m_view.selection());
        for (QModelIndex above = shown.parent(); above.isValid(); above = above.parent()) {
            if (!m_tree->isExpanded(above))
                shown = above;
        }
        m_tree->setCurrentIndex(shown);
    }

    void setOpen(const QModelIndex& index, bool open)
    {
        const Entry entry = m_model->entryAt(index);
        if (m_following || (open && entry.isStack()))
            return;
        ViewState view = m_view.state();
        for (const GroupId group : m_document.model()->groupsOf(entry)) {
            if (open)
                view.open.insert(group);
            else
                view.open.erase(group);
        }
        m_view.setState(std::move(view));
        m_view.select(entry, View::Reveal::Yes);
    }

    OpenDocument& m_document;
    View& m_view;
    OutlineModel* m_model = new OutlineModel(this);
    QTreeView* m_tree = named(new QTreeView, "outline", "Outline");
    bool m_following = false; ///< The tree is being changed to match the view, and not by the user.
};

} // namespace

QWidget* makeOutlinePanel(OpenDocument& document, View& view)
{
    return new OutlinePanel(document, view);
}

} // namespace fxlens
