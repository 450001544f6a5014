#pragma once

#include "core/lenses/memory/Sweep.h"
#include "ui/panels/LensPanel.h"
#include "ui/session/Job.h"

class QComboBox;
class QGridLayout;
class QLabel;
class QSlider;
class QSpinBox;

namespace fxlens {

class SweepPlot;

/// A slider for each symbolic size, the peak plotted against one of them, and its largest value that fits.
class SymbolControls : public LensPanel
{
public:
    explicit SymbolControls(OpenDocument& document, Edits& edits);

protected:
    void refresh() override;

private:
    struct Row {
        Symbol symbol;
        QLabel* label;
        QSlider* slider;
        QSpinBox* number;
    };

    void addRowFor(const Symbol& symbol);
    void setValue(const std::string& name, std::int64_t value, bool dragging);
    void sweep();

    Edits& m_edits;
    std::vector<Row> m_rows;
    QGridLayout* m_grid;
    QComboBox* m_swept;
    SweepPlot* m_plot;
    QLabel* m_largest;
    std::optional<MemorySettings> m_sweptWith; ///< Without the swept symbol, whose own value changes no curve.
    const void* m_sweptModel = nullptr;
    Job m_job;
};

} // namespace fxlens
