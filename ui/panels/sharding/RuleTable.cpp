#include "ui/panels/sharding/RuleTable.h"

#include "ui/panels/Parts.h"
#include "ui/panels/Shortening.h"
#include "ui/scene/QtText.h"

#include <QAction>
#include <QComboBox>
#include <QHeaderView>
#include <QLineEdit>
#include <QTimer>

namespace fxlens {

/// A new row is a *draft* at the end until all its cells are filled in.
class RuleTable::Model : public QAbstractTableModel
{
public:
    Model(RuleTable& table, std::function<bool(const Rows&)> commit)
        : QAbstractTableModel(&table)
        , m_table(table)
        , m_commit(std::move(commit))
    {
    }

    [[nodiscard]] const Contents& contents() const { return m_contents; }
    [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override
    {
        return parent.isValid() ? 0 : static_cast<int>(m_contents.rows.size());
    }
    [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override
    {
        return parent.isValid() ? 0 : static_cast<int>(m_contents.headings.size());
    }
    [[nodiscard]] Qt::ItemFlags flags(const QModelIndex& index) const override
    {
        return QAbstractTableModel::flags(index) | (index.isValid() ? Qt::ItemIsEditable : Qt::NoItemFlags);
    }
    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation, int role) const override
    {
        return orientation == Qt::Horizontal && role == Qt::DisplayRole ? m_contents.headings.value(section)
                                                                        : QVariant();
    }

    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override
    {
        if (!index.isValid())
            return {};
        const QString text = m_contents.rows[index.row()].value(index.column());
        const qsizetype matches = index.column() == 0 ? m_contents.matches.value(index.row(), -1) : -1;
        if (role == Qt::EditRole)
            return text;
        if (role == Qt::DisplayRole)
            return displayed(text.toStdString());
        if (role == Qt::DecorationRole && matches == 0)
            return m_warning;
        if (role == Qt::ToolTipRole)
            return plainTooltip(displayed(text.toStdString()) + (matches < 0 ? ""
                                                                 : matches == 0
                                                                     ? "\nIt matches nothing."
                                                                     : QString("\nIt matches %L1.").arg(matches)));
        return {};
    }

    bool setData(const QModelIndex& index, const QVariant& value, int) override
    {
        Rows rows = m_contents.rows;
        const QString text = value.toString().trimmed();
        if (std::exchange(rows[index.row()][index.column()], text) == text)
            return true;
        const qsizetype missing = rows[index.row()].indexOf("");
        if (m_hasDraft && index.row() + 1 == rowCount() && missing >= 0) {
            show(rows);
            QTimer::singleShot(
                0, this, [this, row = index.row(), missing] { m_table.editCell(row, static_cast<int>(missing)); });
            return true;
        }
        return commit(rows);
    }

    /// Keeps the selection and any open editor unless the columns change.
    void setContents(Contents contents)
    {
        m_hasDraft &= contents.headings == m_contents.headings;
        if (m_hasDraft)
            contents.rows << m_contents.rows.back();
        if (contents == m_contents)
            return;
        if (contents.headings == m_contents.headings) {
            show(contents.rows);
            m_contents = std::move(contents);
            return;
        }
        beginResetModel();
        m_contents = std::move(contents);
        endResetModel();
    }

    void addDraft()
    {
        if (!std::exchange(m_hasDraft, true))
            show(m_contents.rows + Rows{m_contents.blank});
    }

    void dropEmptyDraft()
    {
        if (m_hasDraft && m_contents.rows.back() == m_contents.blank)
            remove(rowCount() - 1);
    }

    void remove(int row)
    {
        Rows rows = m_contents.rows;
        rows.removeAt(row);
        if (m_hasDraft && row == rows.size()) {
            m_hasDraft = false;
            show(rows);
        } else {
            commit(rows);
        }
    }

    bool move(int row, int to)
    {
        Rows rows = m_contents.rows;
        if (m_hasDraft || to < 0 || to >= rows.size())
            return false;
        rows.move(row, to);
        return commit(rows);
    }

private:
    bool commit(const Rows& rows)
    {
        const bool staysDraft = m_hasDraft && rows.back().contains("");
        if (!m_commit(rows.first(rows.size() - staysDraft)))
            return false;
        m_hasDraft = staysDraft;
        m_contents.matches.clear();
        show(rows);
        return true;
    }

    void show(const Rows& rows)
    {
        const int before = rowCount();
        const auto after = static_cast<int>(rows.size());
        if (after > before) {
            beginInsertRows({}, before, after - 1);
            m_contents.rows += rows.sliced(before);
            endInsertRows();
        } else if (after < before) {
            beginRemoveRows({}, after, before - 1);
            m_contents.rows.resize(after);
            endRemoveRows();
        }
        m_contents.rows = rows;
        if (after > 0)
            emit dataChanged(index(0, 0), index(after - 1, columnCount() - 1));
        m_table.fitHeight();
    }

    RuleTable& m_table;
    std::function<bool(const Rows&)> m_commit;
    Contents m_contents;
    bool m_hasDraft = false;
    QIcon m_warning = severityIcon(Severity::Warning);
};

class RuleTable::Delegate : public ShorteningDelegate
{
public:
    explicit Delegate(Model& model)
        : ShorteningDelegate(&model)
        , m_model(model)
    {
    }

    QWidget* createEditor(QWidget* parent, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        if (index.column() == 0 || m_model.contents().choices.empty()) {
            QWidget* field = ShorteningDelegate::createEditor(parent, option, index);
            field->setStyleSheet("padding: 0; border-radius: 0");
            return field;
        }
        auto* box = new QComboBox(parent);
        box->setEditable(true);
        box->setInsertPolicy(QComboBox::NoInsert);
        box->addItems(m_model.contents().choices);
        box->setStyleSheet("QComboBox { min-height: 0; min-width: 64px } QLineEdit { padding: 0; border: none }");
        connect(box, &QComboBox::activated, this,
                [delegate = const_cast<Delegate*>(this), box] { emit delegate->commitData(box); });
        return box;
    }

    /// The columns of placements are too narrow to type in.
    void updateEditorGeometry(QWidget* editor, const QStyleOptionViewItem& option, const QModelIndex&) const override
    {
        constexpr int Narrowest = 96;
        QRect place = option.rect;
        place.setLeft(std::min(place.left(), place.right() - Narrowest));
        editor->setGeometry(place);
    }

    /// Typing replaces the placement, as it does the text of a plain field.
    void setEditorData(QWidget* editor, const QModelIndex& index) const override
    {
        ShorteningDelegate::setEditorData(editor, index);
        if (const auto* box = qobject_cast<QComboBox*>(editor))
            box->lineEdit()->selectAll();
    }

private:
    Model& m_model;
};

RuleTable::RuleTable(const QString& name, const QString& addText, std::function<bool(const Rows&)> commit)
    : m_model(new Model(*this, std::move(commit)))
    , m_view(withRole(new QTreeView, "table"))
{
    m_view->setObjectName(name.toLower());
    m_view->setAccessibleName(name);
    m_view->setModel(m_model);
    m_view->setItemDelegate(new Delegate(*m_model));
    m_view->setFont(monoFont(11));
    m_view->setRootIsDecorated(false);
    m_view->setUniformRowHeights(true);
    m_view->setIconSize({12, 12});
    m_view->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_view->setSelectionBehavior(QAbstractItemView::SelectItems);
    m_view->setEditTriggers(QAbstractItemView::DoubleClicked | QAbstractItemView::SelectedClicked |
                            QAbstractItemView::EditKeyPressed | QAbstractItemView::AnyKeyPressed);
    m_view->setContextMenuPolicy(Qt::ActionsContextMenu);
    m_view->header()->setStretchLastSection(false);
    m_view->header()->setSectionsMovable(false);
    m_view->header()->setFont(sansFont(12));

    const auto addAction = [this](const QString& text, const QKeySequence& keys,
                                  const std::function<void(QModelIndex)>& act) {
        QAction* action = m_view->addAction(text, keys, this, [this, act] {
            if (m_view->currentIndex().isValid())
                act(m_view->currentIndex());
        });
        action->setShortcutContext(Qt::WidgetShortcut);
    };
    addAction("Edit", Qt::Key_Return, [this](const QModelIndex& cell) { m_view->edit(cell); });
    for (const int step : {-1, 1}) {
        addAction(step < 0 ? "Move Up" : "Move Down", Qt::CTRL | (step < 0 ? Qt::Key_Up : Qt::Key_Down),
                  [this, step](const QModelIndex& cell) {
                      if (m_model->move(cell.row(), cell.row() + step))
                          m_view->setCurrentIndex(cell.siblingAtRow(cell.row() + step));
                  });
    }
    addAction("Remove", QKeySequence::Delete, [this](const QModelIndex& cell) { m_model->remove(cell.row()); });

    auto* add = withRole(new QPushButton(addText), "link");
    add->setObjectName("add" + QString(name).remove(' '));
    connect(add, &QPushButton::clicked, this, [this] {
        m_model->addDraft();
        editCell(m_model->rowCount() - 1, 0);
    });
    connect(m_view->itemDelegate(), &QAbstractItemDelegate::closeEditor, m_model, &Model::dropEmptyDraft,
            Qt::QueuedConnection);
    makeColumn(this, {m_view, {add, 0, Qt::AlignLeft}}, QMargins(), 2);
    fitHeight();
}

void RuleTable::setContents(const Contents& contents)
{
    m_model->setContents(contents);
    const int characterWidth = m_view->fontMetrics().horizontalAdvance('0');
    for (int column = 1; column < contents.headings.size(); ++column) {
        qsizetype longest = contents.choices.empty() ? 20 : 5;
        for (const QStringList& row : contents.rows)
            longest = std::max(longest, std::min<qsizetype>(row.value(column).size(), 20));
        m_view->header()->setSectionResizeMode(column, QHeaderView::Fixed);
        m_view->setColumnWidth(column, static_cast<int>(longest) * characterWidth + 14);
    }
    if (!contents.headings.empty())
        m_view->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    fitHeight();
}

void RuleTable::editCell(int row, int column)
{
    const QModelIndex cell = m_model->index(row, column);
    m_view->setFocus();
    m_view->setCurrentIndex(cell);
    m_view->edit(cell);
}

void RuleTable::fitHeight()
{
    constexpr int MostRows = 7;
    const int rows = std::min(m_model->rowCount(), MostRows);
    m_view->setVisible(rows > 0);
    if (rows > 0)
        m_view->setFixedHeight(m_view->header()->sizeHint().height() + rows * m_view->sizeHintForRow(0) + 2);
}

} // namespace fxlens
