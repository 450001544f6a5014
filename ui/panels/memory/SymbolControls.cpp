#include "core/graph/Naming.h"
#include "core/lenses/memory/Sweep.h"
#include "ui/panels/LensPanel.h"
#include "ui/panels/Parts.h"
#include "ui/panels/memory/MemoryControls.h"
#include "ui/panels/memory/SweepPlot.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"
#include "ui/session/Job.h"
#include "ui/session/MenuText.h"
#include "ui/session/OpenDocument.h"

#include <QComboBox>
#include <QGridLayout>
#include <QSlider>
#include <QSpinBox>
#include <algorithm>
#include <cmath>

namespace fxlens {
namespace {

constexpr std::size_t MostSymbols = 24;
constexpr int StepsPerDoubling = 8;
/// Where the file gives no maximum. The number field goes further.
constexpr std::int64_t SliderEnd = 1 << 17;
constexpr std::int64_t Farthest = std::int64_t{1} << 60; ///< The curve goes on to twice a value.

/// Sliders are logarithmic, and stop at every power of two.
int positionOf(std::int64_t value)
{
    return static_cast<int>(
        std::lround(std::log2(static_cast<double>(std::max<std::int64_t>(value, 1))) * StepsPerDoubling));
}

std::int64_t valueAt(int position, const Symbol& symbol)
{
    const auto value = std::llround(std::exp2(static_cast<double>(position) / StepsPerDoubling));
    return std::max(symbol.minimum, std::min<std::int64_t>(value, symbol.maximum.value_or(value)));
}

int asInt(std::int64_t value)
{
    return static_cast<int>(std::clamp<std::int64_t>(value, 0, INT_MAX));
}

QString describeLargest(const std::string& symbol, const MemoryResult& result, const std::optional<LargestFit>& largest)
{
    if (!result.gpu || !result.gpu->capacity)
        return displayed(concat("Choose a GPU to find the largest ", symbol, " that fits."));
    if (!largest)
        return displayed(concat("No value of ", symbol, " is known to fit."));
    const std::string value = withCommas(static_cast<std::uint64_t>(largest->point.value));
    if (largest->point.fit != Fit::Fits)
        return displayed(concat(symbol, " can be at most ", value, ". Some sizes are unknown, so it may be less."));
    return displayed(largest->endOfRange ? concat("This graph alone fits with every ", symbol, " up to ", value, ".")
                                         : concat("This graph alone fits up to ", symbol, " = ", value, "."));
}

class SymbolControls : public LensPanel
{
public:
    SymbolControls(OpenDocument& document, Edits& edits)
        : LensPanel(document)
        , m_edits(edits)
    {
        m_swept->setAccessibleName("Symbol to plot");
        m_swept->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
        auto* plotTitle = makeRow(nullptr, {makeHeading("Peak against"), grown(m_swept)});
        makeColumn(this, {makeHeading("Symbolic sizes"), m_grid, plotTitle, m_plot, m_largest}, QMargins(0, 6, 0, 0));
        connect(m_swept, &QComboBox::activated, this, [this] {
            m_sweptWith.reset();
            sweep();
        });
    }

protected:
    void refresh() override
    {
        const auto& result = m_document.analysis()->result<MemoryResult>();
        const auto symbols = std::span(result.symbols).first(std::min(result.symbols.size(), MostSymbols));
        const auto sameControl = [](const Row& row, const Symbol& symbol) {
            return row.symbol.name == symbol.name && row.symbol.minimum == symbol.minimum &&
                   row.symbol.maximum == symbol.maximum;
        };
        if (!std::equal(m_rows.begin(), m_rows.end(), symbols.begin(), symbols.end(), sameControl)) {
            for (const Row& row : std::exchange(m_rows, {}))
                qDeleteAll(QWidgetList{row.label, row.slider, row.number});
            m_swept->clear();
            for (const Symbol& symbol : symbols)
                addRowFor(symbol);
        }
        const auto& values = m_edits.settings().memory.symbols;
        for (const Row& row : m_rows) {
            const QSignalBlocker quietSlider(row.slider);
            const QSignalBlocker quietNumber(row.number);
            row.label->setText(displayed(symbolLabel(m_document.ownGraph().model->graph.info, row.symbol.name), 24));
            const auto value = values.find(row.symbol.name);
            row.number->setValue(value == values.end() ? row.number->minimum() : asInt(value->second));
            if (value == values.end() || valueAt(row.slider->value(), row.symbol) != value->second)
                row.slider->setValue(positionOf(value == values.end() ? 0 : value->second));
        }
        sweep();
    }

private:
    struct Row {
        Symbol symbol;
        QLabel* label;
        QSlider* slider;
        QSpinBox* number;
    };

    void addRowFor(const Symbol& symbol)
    {
        const std::string label = symbolLabel(m_document.model()->graph.info, symbol.name);
        const Row row{symbol, makeNote(displayed(label, 20)), new QSlider(Qt::Horizontal), new QSpinBox};
        row.slider->setObjectName(toQt(symbol.name));
        row.slider->setAccessibleName(displayed(symbol.name));
        row.slider->setRange(positionOf(symbol.minimum),
                             positionOf(symbol.maximum.value_or(std::max(SliderEnd, symbol.minimum))));
        row.slider->setPageStep(StepsPerDoubling);
        row.number->setObjectName(toQt(symbol.name));
        row.number->setAccessibleName(displayed("Value of " + symbol.name));
        row.number->setRange(asInt(symbol.minimum) - 1, asInt(symbol.maximum.value_or(INT_MAX)));
        row.number->setSpecialValueText("not set");
        row.number->setKeyboardTracking(false);
        row.number->setFixedWidth(92);
        const int line = static_cast<int>(m_rows.size());
        m_grid->addWidget(row.label, line, 0);
        m_grid->addWidget(row.slider, line, 1);
        m_grid->addWidget(row.number, line, 2);
        m_swept->addItem(displayed(label));
        m_rows.push_back(row);

        connect(row.slider, &QSlider::valueChanged, this,
                [this, row](int position) { setValue(row.symbol.name, valueAt(position, row.symbol), true); });
        connect(row.number, &QSpinBox::valueChanged, this,
                [this, row](int value) { setValue(row.symbol.name, value < row.symbol.minimum ? -1 : value, false); });
    }

    /// A negative value removes the setting.
    void setValue(const std::string& name, std::int64_t value, bool dragging)
    {
        Settings settings = m_edits.settings();
        if (value < 0)
            settings.memory.symbols.erase(name);
        else
            settings.memory.symbols[name] = value;
        m_edits.edit("Set " + menuText(name, 20), std::move(settings), dragging ? Edits::Merge::Yes : Edits::Merge::No);
    }

    void sweep()
    {
        if (m_swept->currentIndex() < 0)
            return;
        const std::shared_ptr<const Analysis>& analysis = m_document.analysis();
        const auto& result = analysis->result<MemoryResult>();
        const Symbol& symbol = result.symbols[static_cast<std::size_t>(m_swept->currentIndex())];
        m_plot->setCurrent(symbol.value);
        MemorySettings others = analysis->settings.memory;
        others.symbols.erase(symbol.name);
        const bool sameModel = std::exchange(m_sweptModel, result.model.get()) == result.model.get();
        if (std::exchange(m_sweptWith, others) == others && sameModel && symbol.value <= m_reach)
            return;

        m_reach = std::max({SliderEnd, symbol.minimum, std::min(symbol.value.value_or(0), Farthest)});
        m_job.start(
            [this, analysis, symbol, reach = m_reach, engine = m_document.computeEngine()](const std::stop_token&) {
                const auto& swept = analysis->result<MemoryResult>();
                const auto ownEngine = compute::makeEngine(engine); // so that a slider never waits for a sweep
                const std::optional<LargestFit> largest = largestFit(swept, symbol.name, *ownEngine);
                const std::int64_t last = std::max(reach, largest && !largest->endOfRange ? largest->point.value : 0);
                std::vector<std::int64_t> values;
                for (int position = positionOf(symbol.minimum);
                     position <= positionOf(std::min(last, Farthest)) + StepsPerDoubling; position += 2)
                    values.push_back(valueAt(position, symbol));
                values.erase(std::unique(values.begin(), values.end()), values.end());
                return [this, points = sweepSymbol(swept, symbol.name, values, *ownEngine),
                        capacity = swept.gpu ? swept.gpu->capacity : std::nullopt,
                        text = describeLargest(symbol.name, swept, largest)] {
                    m_plot->setPoints(points, capacity);
                    m_largest->setText(text);
                };
            });
    }

    Edits& m_edits;
    std::vector<Row> m_rows;
    QGridLayout* m_grid = new QGridLayout;
    QComboBox* m_swept = new QComboBox;
    SweepPlot* m_plot = new SweepPlot;
    QLabel* m_largest = named(makeNote(), "largestFit");
    std::optional<MemorySettings> m_sweptWith; ///< Without the swept symbol, whose own value changes no curve.
    const void* m_sweptModel = nullptr;
    std::int64_t m_reach = 0; ///< The curve goes at least this far.
    Job m_job;
};

} // namespace

QWidget* makeSymbolControls(OpenDocument& document, Edits& edits)
{
    return new SymbolControls(document, edits);
}

} // namespace fxlens
