#include "core/lenses/devices/DevicesLens.h"
#include "ui/panels/LensPanels.h"
#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

namespace fxlens {
namespace {

constexpr std::size_t MostDeviceRows = 2000;

/// The devices in use, and each transfer and host sync in order.
class DevicesPanel : public QWidget
{
public:
    DevicesPanel(OpenDocument& document, View& view)
        : m_document(document)
        , m_view(view)
    {
        makeColumn(this, {makeHeading("Devices"), m_headline, m_summary, fixedRoom(6), m_eventsHeading,
                          grown(m_events, 100), spareRoom(1)});
        connect(&document, &OpenDocument::analysisChanged, this, &DevicesPanel::refresh);
        onRowChosen(m_events, [this](int row) { m_view.reveal(m_nodes[static_cast<std::size_t>(row)]); });
    }

private:
    void refresh()
    {
        const auto& result = m_document.analysis()->result<DevicesResult>();
        showSummary(result);

        std::map<NodeId, const Transfer*> events;
        for (const Transfer& transfer : result.transfers)
            events.emplace(transfer.node, &transfer);
        for (const NodeId node : result.syncs)
            events.emplace(node, nullptr);
        m_events->clear();
        m_nodes.clear();
        for (const auto& [node, transfer] : events) {
            if (m_nodes.size() == MostDeviceRows)
                break;
            m_nodes.push_back(node);
            const bool syncs = std::binary_search(result.syncs.begin(), result.syncs.end(), node);
            const std::string route =
                transfer ? concat(transfer->from.empty() ? "?" : transfer->from, " → ", transfer->to) : "sync";
            const std::string size =
                transfer && transfer->bytes ? formatBytes(static_cast<double>(*transfer->bytes)) : "";
            addRow(m_events, {displayed(m_document.model()->graph.name(node)), displayed(route), toQt(size)})
                ->setIcon(0, severityIcon(syncs ? Severity::Warning : Severity::Note));
        }
        m_events->setVisible(!events.empty());
        m_eventsHeading->setVisible(!events.empty());
    }

    void showSummary(const DevicesResult& result)
    {
        constexpr std::size_t MostDevices = 8;
        QStringList counts;
        for (std::size_t device = 0; device < std::min(result.nodeCounts.size(), MostDevices); ++device)
            counts << displayed(
                concat(counted(result.nodeCounts[device], "node"), " on ", result.devices.names()[device]));
        QString summary = counts.isEmpty() ? QString() : counts.join(", ") + ".\n";
        const std::vector<Finding>& findings = m_document.analysis()->reportOf(findLens("devices"))->findings;
        if (!result.devices.printed())
            summary += findings.empty() ? "This picture has no tensors." : toQt(findings.back().message);
        showText(*m_summary, summary.trimmed());
        m_headline->setText(!result.devices.printed()
                                ? "The devices are not known."
                                : toQt(concat(counted(result.transfers.size(), "transfer"), " and ",
                                              counted(result.syncs.size(), "host sync"), ".")));
    }

    OpenDocument& m_document;
    View& m_view;
    QLabel* m_headline = withRole(makeNote(), "headline");
    QLabel* m_summary = named(makeNote(), "deviceSummary");
    QLabel* m_eventsHeading = makeHeading("Transfers and syncs");
    QTreeWidget* m_events = makeList("Transfers", 3);
    std::vector<NodeId> m_nodes;
};

} // namespace

LensUi devicesUi()
{
    return {.id = "devices",
            .makePanel = [](const LensHost& host) -> QWidget* { return new DevicesPanel(host.document, host.view); }};
}

} // namespace fxlens
