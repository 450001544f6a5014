#include "core/lenses/report/Figures.h"
#include "core/lenses/step/StepHeadline.h"
#include "ui/panels/LensPanel.h"
#include "ui/panels/LensPanels.h"
#include "ui/panels/Parts.h"
#include "ui/panels/memory/CostTable.h"
#include "ui/panels/memory/MemoryControls.h"
#include "ui/panels/memory/MemoryTimeline.h"
#include "ui/panels/step/StepPanels.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QHeaderView>
#include <QScopedValueRollback>

namespace fxlens {
namespace {

constexpr std::size_t MostRows = 40;

QString bytesText(std::optional<double> bytes)
{
    return bytes ? toQt(formatBytes(*bytes)) : "unknown";
}

QString boundText(Bound bound)
{
    return bound == Bound::None ? "" : bound == Bound::Compute ? ", bound by compute" : ", bound by memory";
}

/// The peak and whether it fits, the GPU, the symbols, and what is alive at the selection or else at the peak.
class MemoryPanel : public LensPanel
{
public:
    MemoryPanel(OpenDocument& document, Edits& edits, View& view)
        : LensPanel(document)
        , m_view(view)
        , m_symbols(makeSymbolControls(document, edits))
    {
        m_alive->setMinimumHeight(170);
        // Fitting these columns to their text would take longer than the lens itself at each step of a slider.
        for (const auto& [column, width] : {std::pair{1, 92}, {2, 70}}) {
            m_alive->header()->setSectionResizeMode(column, QHeaderView::Fixed);
            m_alive->setColumnWidth(column, width);
        }
        auto* table = withRole(named(new QPushButton("Table of Costs…"), "showCosts"), "link");
        auto* costs = new CostTable(document, view, this);

        auto* title = makeRow(nullptr, {grown(makeHeading("Memory")), table});
        makeColumn(this, {title, makeVerdicts(document, m_headline), m_totals, makeGpuPicker(document, edits),
                          m_symbols, fixedRoom(6), m_aliveHeading, m_nodeCost, grown(m_alive), fixedRoom(6),
                          makeHeading("Left out"), m_leftOut});

        connect(table, &QPushButton::clicked, costs, &QWidget::show);
        connect(&document, &OpenDocument::stepChanged, this, [this] {
            if (isCurrent())
                showVerdict();
        });
        connect(&view, &View::selectionChanged, this, [this] {
            if (isCurrent() && !m_choosing)
                listAlive();
        });
        onRowChosen(m_alive, [this](int row) {
            const QScopedValueRollback choosing(m_choosing, true); // the list stays at its point of the run
            if (row < std::ssize(m_shown))
                m_view.reveal(m_shown[static_cast<std::size_t>(row)]);
        });
    }

protected:
    void refresh() override
    {
        const MemoryResult& memory = result();
        showVerdict();
        QStringList totals;
        if (memory.devices.size() > 1) {
            for (const DeviceMemory& device :
                 std::span(memory.devices).first(std::min<std::size_t>(memory.devices.size(), 8)))
                totals << bytesText(device.peakBytes) + " on " +
                              (device.name.empty() ? "an unknown device" : displayed(device.name));
        }
        if (memory.flops)
            totals << (memory.unknownFlops > 0 ? "≥ " : "") + toQt(formatFlops(*memory.flops));
        if (memory.bytesMoved)
            totals << (memory.complete ? "" : "≥ ") + bytesText(memory.bytesMoved) + " moved";
        if (memory.seconds && *memory.seconds >= 1e-9)
            totals << "at least " + toQt(formatSeconds(*memory.seconds)) + boundText(memory.bound);
        if (!memory.model)
            totals = QStringList{
                "The file gives no shapes. Export or compile the model, and print it with gm.print_readable()."};
        m_totals->setText(totals.join(" · "));
        m_symbols->setVisible(!memory.symbols.empty());
        m_leftOut->setText(displayed(join(memory.leftOut, " "), 3000));
        listAlive();
    }

private:
    [[nodiscard]] const MemoryResult& result() const { return m_document.analysis()->result<MemoryResult>(); }

    void showVerdict() { m_headline->setText(toQt(step::graphVerdict(result(), m_document.step()))); }

    void listAlive()
    {
        const GraphModel& model = *m_document.model();
        const NodeId selected = m_view.selection().node;
        const NodeId point = selected.valid() && result().peakBytes ? selected : result().peakNode;
        m_alive->clear();
        m_alive->scrollToTop();
        m_shown.clear();
        m_aliveHeading->setText(point == result().peakNode ? "ALIVE AT THE PEAK"
                                                           : "ALIVE AT " + displayed(model.graph.name(point), 28));
        m_nodeCost->setText(point.valid() ? costText(point) : QString());
        if (!point.valid())
            return;
        const std::vector<Storage> alive = result().aliveAt(point);
        for (const Storage& storage : std::span(alive).first(std::min(alive.size(), MostRows))) {
            const std::string_view path = (*model.parameters)[storage.node];
            const std::string_view module = model.tree.modulePath(storage.node);
            const Frame* source = model.graph.source(storage.node);
            const QString name =
                displayed(!path.empty() ? std::string(path)
                                        : concat(module, module.empty() ? "" : " › ", model.graph.name(storage.node)));
            QTreeWidgetItem* item =
                addRow(m_alive, {name, source ? displayed(source->shortPlace()) : "", bytesText(storage.bytes)});
            item->setToolTip(0, plainTooltip(name + "\nAmong the " + toQt(storageKindName(storage.kind)) + ", until " +
                                             displayed(model.graph.name(storage.lastUse)) +
                                             (source ? '\n' + displayed(source->code) : QString())));
            m_shown.push_back(storage.node);
        }
        if (alive.size() > MostRows)
            addRow(m_alive, {toQt(concat("and ", withCommas(alive.size() - MostRows), " smaller"))});
    }

    [[nodiscard]] QString costText(NodeId node) const
    {
        const NodeCost& cost = result().costs[node];
        return displayed(m_document.model()->graph.name(node), 40) + ": " +
               (cost.flops ? toQt(formatFlops(*cost.flops)) : "FLOPs unknown") + ", " + bytesText(cost.bytesMoved) +
               " moved" + (cost.seconds ? ", at least " + toQt(formatSeconds(*cost.seconds)) : "") +
               boundText(cost.bound);
    }

    View& m_view;
    QLabel* m_headline = withRole(named(makeNote(), "memoryHeadline"), "headline");
    QLabel* m_totals = makeNote();
    QWidget* m_symbols;
    QLabel* m_aliveHeading = makeHeading({});
    QLabel* m_nodeCost = makeNote();
    QTreeWidget* m_alive = makeList("Alive", 3);
    QLabel* m_leftOut = named(makeNote(), "leftOut");
    std::vector<NodeId> m_shown;
    bool m_choosing = false;
};

std::optional<OverviewCard> trainingCard(const ProgramFacts& facts)
{
    const step::Attempt& attempt = facts.step;
    if (!attempt.isTraining || !attempt.result)
        return std::nullopt;
    const std::string fit = step::fitText(*attempt.result);
    return OverviewCard{"Training step", step::peakText(*attempt.result),
                        concat("predicted · ", fit.empty() ? step::subjectText(*attempt.result) : fit)};
}

} // namespace

LensUi memoryUi()
{
    return {.id = "memory",
            .makePanel = makeWithAll<MemoryPanel>,
            .makePane = [](const LensHost& host) -> QWidget* { return new MemoryTimeline(host.document, host.view); },
            .paneHeight = 190,
            .card = trainingCard};
}

} // namespace fxlens
