#include "core/base/Text.h"
#include "core/lenses/devices/DevicesLens.h"

#include <algorithm>
#include <array>

namespace fxlens {
namespace {

/// Collects findings, and joins those that say the same about the same source line.
class FindingList
{
public:
    explicit FindingList(const Graph& graph)
        : m_graph(graph)
    {
    }

    /// The message is the first node's name followed by `predicate`. It also names the tensor at fault, if that is a
    /// parameter or the like, which has no source line of its own to find it by.
    void add(std::string_view code, Severity severity, const std::vector<NodeId>& nodes, const std::string& predicate,
             NodeId tensor = {})
    {
        const NodeId first = nodes.front();
        const auto [entry, isNew] =
            m_indices.try_emplace({m_graph.stackId(first), m_graph.targetId(first), predicate}, m_findings.size());
        if (isNew) {
            m_findings.push_back({std::string(code), severity, concat("'", m_graph.name(first), "' ", predicate)});
            if (tensor.valid() && !isCall(m_graph.op(tensor))) {
                const std::string_view path = m_graph.parameter(tensor);
                m_findings.back().message +=
                    concat(" The tensor is '", path.empty() ? m_graph.name(tensor) : path, "'.");
            }
            m_repeats.push_back(0);
        } else {
            ++m_repeats[entry->second];
        }
        std::vector<NodeId>& all = m_findings[entry->second].nodes;
        all.insert(all.end(), nodes.begin(), nodes.end());
    }

    std::vector<Finding> take()
    {
        for (std::size_t index = 0; index < m_findings.size(); ++index) {
            if (m_repeats[index] > 0)
                m_findings[index].message +=
                    concat(" The same happens in ", counted(m_repeats[index], "more place"), ".");
        }
        std::stable_sort(m_findings.begin(), m_findings.end(), [](const Finding& a, const Finding& b) {
            return a.severity != b.severity ? a.severity > b.severity : a.nodes.front() < b.nodes.front();
        });
        return std::move(m_findings);
    }

private:
    const Graph& m_graph;
    std::vector<Finding> m_findings;
    std::vector<std::size_t> m_repeats;
    std::map<std::tuple<StackId, StringId, std::string>, std::size_t> m_indices;
};

std::string_view acceleratorAmong(std::span<const NodeId> nodes, const DeviceMap& devices)
{
    const auto found =
        std::find_if(nodes.begin(), nodes.end(), [&](NodeId node) { return devices.onAccelerator(node); });
    return found == nodes.end() ? "" : devices.deviceOf(*found);
}

/// In the order of SyncCause.
constexpr std::array<std::string_view, 7> SyncReasons{", to copy a tensor.",
                                                      ", to copy values or indices from the CPU.",
                                                      ", to read a value.",
                                                      ", because a size depends on the data.",
                                                      ", because the operator looks at values on the CPU.",
                                                      ", to learn what to run next.",
                                                      "."};

void addTransfersAndSyncs(const DevicesResult& result, std::span<const Sync> syncs, FindingList& list)
{
    const auto waits = [](const Sync& sync) {
        return concat("makes the host wait for ", sync.device.empty() ? "the device" : sync.device);
    };
    for (const Transfer& transfer : result.transfers) {
        const std::string size = transfer.bytes ? formatBytes(static_cast<double>(*transfer.bytes)) : "a tensor";
        const auto sync = std::ranges::lower_bound(syncs, transfer.node, {}, &Sync::node);
        if (sync == syncs.end() || sync->node != transfer.node) {
            list.add("transfer", Severity::Note, {transfer.node},
                     transfer.from.empty()
                         ? concat("copies ", size, " to ", transfer.to, ", unless it is there already.")
                         : concat("copies ", size, " from ", transfer.from, " to ", transfer.to, "."),
                     transfer.source);
        } else if (transfer.to != "cpu") {
            list.add("host-sync", Severity::Warning, {transfer.node},
                     concat(waits(*sync), ", to copy ", size, " from the CPU."), transfer.source);
        } else {
            const bool reads = sync->cause == SyncCause::Read;
            list.add("host-sync", Severity::Warning, {transfer.node},
                     concat(waits(*sync), reads ? ", to read " : ", to copy ", size,
                            reads ? " into Python." : " to the CPU."));
        }
    }
    for (const Sync& sync : syncs) {
        if (!std::ranges::binary_search(result.transfers, sync.node, {}, &Transfer::node))
            list.add("host-sync", Severity::Warning, {sync.node},
                     concat(waits(sync), SyncReasons[static_cast<std::size_t>(sync.cause)]));
    }
}

/// Each connected stretch of calls on the CPU is judged by whether an accelerator feeds it and whether one waits for
/// it.
void addCpuWork(const Graph& graph, const Operators& operators, const DeviceMap& devices, FindingList& list)
{
    Column<NodeId, bool> seen(graph.nodeCount(), false);
    std::vector<NodeId> stretch;
    const auto visit = [&](NodeId node) {
        if (!seen[node] && isCall(graph.op(node)) && devices.onCpu(node)) {
            seen[node] = true;
            stretch.push_back(node);
        }
    };
    const auto isIdle = [&](NodeId node) {
        const Operator& op = operators[node];
        return op.has(Trait::Converts) || op.has(Trait::NamesDevice) || op.has(Trait::NoTensorWork) ||
               op.has(Trait::View);
    };

    for (const NodeId start : graph.nodes()) {
        stretch.clear();
        visit(start);
        std::string_view before;
        std::string_view after;
        for (std::size_t at = 0; at < stretch.size(); ++at) {
            const auto inputs = graph.inputs(stretch[at]);
            const auto users = graph.users(stretch[at]);
            before = before.empty() ? acceleratorAmong(inputs, devices) : before;
            after = after.empty() ? acceleratorAmong(users, devices) : after;
            std::for_each(inputs.begin(), inputs.end(), visit);
            std::for_each(users.begin(), users.end(), visit);
        }
        std::erase_if(stretch, isIdle);
        if (stretch.empty() || (before.empty() && after.empty()))
            continue;
        std::sort(stretch.begin(), stretch.end());
        const std::string run =
            stretch.size() == 1 ? "runs" : concat("and ", counted(stretch.size() - 1, "more node"), " run");
        if (after.empty())
            list.add("cpu-work", Severity::Note, stretch, concat(run, " on the CPU, on a result from ", before, "."));
        else if (before.empty())
            list.add("cpu-work", Severity::Warning, stretch,
                     concat(run, " on the CPU, and ", after, " needs the result."));
        else
            list.add("cpu-work", Severity::Warning, stretch,
                     concat(run, " on the CPU in the middle of work on ", after, "."));
    }
}

std::string_view howToGetDevices(const Graph& graph)
{
    return graph.info.format.starts_with("fx-") ? "Use gm.print_readable(include_device=True)."
                                                : "For a PyTorch graph, fxlens.save keeps them.";
}

} // namespace

std::vector<Finding> deviceFindings(const Graph& graph, const Operators& operators, const DevicesResult& result,
                                    std::span<const Sync> syncs)
{
    const DeviceMap& devices = result.devices;
    FindingList list(graph);
    addTransfersAndSyncs(result, syncs, list);
    if (devices.usesNonCpu())
        addCpuWork(graph, operators, devices, list);
    for (const NodeId node : result.mixedInputs) {
        const auto inputs = graph.inputs(node);
        const NodeId stray = *std::find_if(inputs.begin(), inputs.end(), [&](NodeId input) {
            return !devices.deviceOf(input).empty() && devices.deviceOf(input) != devices.deviceOf(node);
        });
        list.add("mixed-devices", Severity::Note, {node},
                 concat("runs on ", devices.deviceOf(node), " but takes an input on ", devices.deviceOf(stray), "."),
                 stray);
    }

    std::vector<Finding> findings = list.take();
    if (!devices.printed()) {
        findings.push_back({"devices-unknown", Severity::Note,
                            concat("The file gives no devices. ", howToGetDevices(graph),
                                   devices.names().empty() ? "" : " Those shown follow from arguments.")});
    }
    return findings;
}

} // namespace fxlens
