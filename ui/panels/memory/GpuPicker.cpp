#include "core/settings/Gpus.h"
#include "ui/panels/LensPanel.h"
#include "ui/panels/Parts.h"
#include "ui/panels/memory/MemoryControls.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"

#include <QComboBox>
#include <QDoubleSpinBox>
#include <QFormLayout>

namespace fxlens {
namespace {

struct Figure {
    const char* name;
    const char* unit;
    double factor;
};
constexpr std::array<Figure, 3> Figures{
    {{"Capacity", " GiB", 0x1p30}, {"Bandwidth", " GB/s", 1e9}, {"Compute", " TFLOP/s", 1e12}}};

class GpuPicker : public LensPanel
{
public:
    GpuPicker(OpenDocument& document, Edits& edits, HeatMap heatMap = HeatMap::Yes)
        : LensPanel(document)
        , m_edits(edits)
    {
        m_gpu->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
        m_gpu->addItem("None");
        for (const Gpu& gpu : knownGpus())
            m_gpu->addItem(toQt(gpu.name), toQt(gpu.id));
        m_gpu->addItem("My own figures");
        m_measure->addItems({"Memory", "FLOPs", "Bytes moved", "Bound by"}); // in the order of Measure

        auto* figures = new QFormLayout(m_ownFigures);
        figures->setContentsMargins({});
        for (std::size_t index = 0; index < Figures.size(); ++index) {
            QDoubleSpinBox* field = m_figures[index] = new QDoubleSpinBox;
            field->setObjectName(Figures[index].name);
            field->setSuffix(Figures[index].unit);
            field->setSpecialValueText(QString("not set, in") + Figures[index].unit);
            field->setDecimals(3);
            field->setRange(0, 1e6);
            field->setKeyboardTracking(false);
            figures->addRow(Figures[index].name, field);
            connect(field, &QDoubleSpinBox::valueChanged, this, &GpuPicker::apply);
        }
        m_ownFigures->hide();
        auto* form = new QFormLayout(this);
        form->setContentsMargins({});
        form->addRow("GPU", m_gpu);
        form->addRow(m_ownFigures);
        form->addRow("Heat map", m_measure);
        form->setRowVisible(m_measure, heatMap == HeatMap::Yes);
        connect(m_gpu, &QComboBox::activated, this, &GpuPicker::apply);
        connect(m_measure, &QComboBox::activated, this, [this](int index) {
            Settings settings = m_edits.settings();
            settings.memory.measure = static_cast<Measure>(index);
            m_edits.edit("Change Heat Map", std::move(settings));
        });
    }

protected:
    void refresh() override
    {
        const MemorySettings& memory = m_edits.settings().memory;
        const std::array<std::optional<double>, 3> values{memory.capacity, memory.bandwidth, memory.peakFlops};
        const bool own = values[0] || values[1] || values[2] || (m_ownFigures->isVisible() && memory.gpu.empty());
        m_gpu->setCurrentIndex(own ? m_gpu->count() - 1 : std::max(0, m_gpu->findData(toQt(memory.gpu))));
        m_ownFigures->setVisible(own);
        for (std::size_t index = 0; index < Figures.size(); ++index) {
            const QSignalBlocker quiet(m_figures[index]);
            m_figures[index]->setValue(values[index].value_or(0) / Figures[index].factor);
        }
        m_measure->setCurrentIndex(static_cast<int>(memory.measure));
    }

private:
    void apply()
    {
        const bool own = m_gpu->currentIndex() == m_gpu->count() - 1;
        m_ownFigures->setVisible(own);
        const auto figure = [&](std::size_t index) {
            return own && m_figures[index]->value() > 0
                       ? std::optional(m_figures[index]->value() * Figures[index].factor)
                       : std::nullopt;
        };
        Settings settings = m_edits.settings();
        MemorySettings& memory = settings.memory;
        memory.gpu = m_gpu->currentData().toString().toStdString();
        memory.capacity = figure(0);
        memory.bandwidth = figure(1);
        memory.peakFlops = figure(2);
        m_edits.edit("Choose GPU", std::move(settings));
    }

    Edits& m_edits;
    QComboBox* m_gpu = named(new QComboBox, "gpu", "GPU");
    QComboBox* m_measure = named(new QComboBox, "measure", "Heat map");
    QWidget* m_ownFigures = new QWidget;
    std::array<QDoubleSpinBox*, 3> m_figures{}; ///< Capacity, bandwidth and FLOPs.
};

} // namespace

QWidget* makeGpuPicker(OpenDocument& document, Edits& edits, HeatMap heatMap)
{
    return new GpuPicker(document, edits, heatMap);
}

} // namespace fxlens
