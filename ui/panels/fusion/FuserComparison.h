#pragma once

#include "core/lenses/fusion/FusionLens.h"
#include "ui/panels/LensPanel.h"
#include "ui/session/Job.h"

class QLabel;
class QPushButton;
class QTreeWidget;

namespace fxlens {

/// The launches and the memory traffic of no fusion and of each preset, as a table with a bar under each figure.
/// It works nothing out until the user asks, and then does so off the UI thread.
class FuserComparison : public LensPanel
{
public:
    explicit FuserComparison(OpenDocument& document, Edits& edits);

protected:
    void refresh() override;

private:
    void showRows(std::vector<FuserRow> rows);
    void markPreset();

    Edits& m_edits;
    QPushButton* m_toggle;
    QTreeWidget* m_table;
    QLabel* m_note;
    Job m_job;
    std::vector<FuserRow> m_rows;
    /// What the rows, or the job under way, are for.
    std::optional<Settings> m_settings;
};

} // namespace fxlens
