#pragma once

#include "ui/panels/LensPanel.h"

#include <array>

class QComboBox;
class QDoubleSpinBox;

namespace fxlens {

/// Chooses a GPU from the table or by the user's own figures, and what the heat map shows.
class GpuPicker : public LensPanel
{
public:
    enum class HeatMap : bool { No, Yes };

    explicit GpuPicker(OpenDocument& document, Edits& edits, HeatMap heatMap = HeatMap::Yes);

protected:
    void refresh() override;

private:
    void apply();

    Edits& m_edits;
    QComboBox* m_gpu;
    QComboBox* m_measure;
    QWidget* m_ownFigures;
    std::array<QDoubleSpinBox*, 3> m_figures{}; ///< Capacity, bandwidth and FLOPs.
};

} // namespace fxlens
