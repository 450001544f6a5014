#pragma once

#include "core/lenses/memory/MemoryTable.h"
#include "ui/panels/LensPanel.h"

class QComboBox;
class QLabel;
class QTreeWidget;

namespace fxlens {

/// A window with memory, FLOPs and bytes moved, by module or by operator. It sorts by any column, and exports CSV.
class CostTable : public LensPanel
{
public:
    CostTable(OpenDocument& document, View& view, QWidget* parent);

    /// Writes the rows in the order shown. Throws Error.
    void exportCsv(const QString& path) const;

protected:
    void refresh() override;

private:
    void showRows();
    void chooseCsvFile();

    View& m_view;
    QComboBox* m_grouping;
    QTreeWidget* m_table;
    QLabel* m_note;
    std::vector<MemoryRow> m_rows;
};

} // namespace fxlens
