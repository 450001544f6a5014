#pragma once

#include "core/layout/view/GraphModel.h"
#include "core/lenses/report/Report.h"

#include <QAbstractItemModel>
#include <deque>

namespace fxlens {

/// The groups and nodes of a graph as a tree, with each stack as a row that holds its members.
/// Rows are made when their parent is first looked into.
class OutlineModel : public QAbstractItemModel
{
    Q_OBJECT

public:
    /// The count of nodes as text, and the worst Severity as an int.
    enum Roles { CountRole = Qt::UserRole, SeverityRole };

    using QAbstractItemModel::QAbstractItemModel;

    void setGraph(std::shared_ptr<const GraphModel> model);
    /// Rows get a dot for the worst warning or error that they hold.
    void setFindings(std::span<const Finding> findings);

    [[nodiscard]] Entry entryAt(const QModelIndex& index) const;
    /// The row of a group or a node. A chip has its user's, and part of a stack has the whole stack's.
    [[nodiscard]] QModelIndex indexOf(const Entry& entry) const;

    [[nodiscard]] QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    [[nodiscard]] QModelIndex parent(const QModelIndex& child) const override;
    [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] int columnCount(const QModelIndex& = {}) const override { return 1; }
    [[nodiscard]] bool hasChildren(const QModelIndex& parent = {}) const override;
    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;

private:
    struct Row {
        Entry entry;
        std::size_t parent = 0;
        std::size_t firstChild = 0; ///< 0 until the children are made.
        int childCount = 0;
    };

    [[nodiscard]] const Row& withChildren(const QModelIndex& index) const;
    [[nodiscard]] QModelIndex childHolding(const QModelIndex& parent, const Entry& entry) const;
    [[nodiscard]] Severity worstIn(const Entry& entry) const;

    std::shared_ptr<const GraphModel> m_model;
    mutable std::deque<Row> m_rows; ///< The root first. An index's internal id is its place here.
    Column<NodeId, Severity> m_worstOnNode;
    Column<GroupId, Severity> m_worstInGroup;
};

} // namespace fxlens
