#pragma once

#include "core/layout/view/GraphModel.h"
#include "core/lenses/Analysis.h"

#include <QAbstractTableModel>

namespace fxlens {

namespace ranks {
struct RankFinding;
struct RankReport;
} // namespace ranks

/// The findings of every lens for one graph, those across ranks, and the document's notices, worst first.
class FindingsModel : public QAbstractTableModel
{
    Q_OBJECT

public:
    enum Columns { LensColumn, MessageColumn, SourceColumn, NoteColumn, ColumnCount };

    struct Row {
        const Lens* lens; ///< Null for a notice.
        Severity severity;
        const std::string* message;
        std::span<const NodeId> nodes;
        const Frame* source;
        const Notice* notice = nullptr;
        const ranks::RankFinding* acrossRanks = nullptr;
    };

    using QAbstractTableModel::QAbstractTableModel;

    void setResults(std::shared_ptr<const GraphModel> model, std::shared_ptr<const Analysis> analysis,
                    std::shared_ptr<const ranks::RankReport> ranks = {});
    [[nodiscard]] const Row& rowAt(const QModelIndex& index) const
    {
        return m_rows[static_cast<std::size_t>(index.row())];
    }
    [[nodiscard]] std::size_t count(Severity severity) const;

    [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override
    {
        return parent.isValid() ? 0 : ColumnCount;
    }
    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;

private:
    std::shared_ptr<const GraphModel> m_model; ///< These keep alive what the rows point to.
    std::shared_ptr<const Analysis> m_analysis;
    std::shared_ptr<const ranks::RankReport> m_ranks;
    std::vector<Row> m_rows;
};

} // namespace fxlens
