#include "core/base/Text.h"
#include "core/lenses/profile/ProfileText.h"
#include "core/lenses/report/Figures.h"

#include <tuple>

namespace fxlens::profile {
namespace {

using snapshot::Device;
using snapshot::Snapshot;

std::string sizeText(std::int64_t bytes)
{
    return formatBytes(static_cast<double>(bytes));
}

std::string lineText(const Frame* frame)
{
    return frame ? concat(afterLast(frame->shortPlace(), '\\'), " in ", frame->function) : "(no line outside PyTorch)";
}

const Frame* frameAt(const Snapshot& snapshot, std::optional<std::uint32_t> site)
{
    return site ? &snapshot.frames[*site] : nullptr;
}

std::string growthText(const Snapshot& snapshot, const Device& device)
{
    const snapshot::Growth& most = device.growth.front();
    return concat("On cuda:", std::to_string(device.index), ", ", lineText(frameAt(snapshot, most.site)), " holds ",
                  formatBytes(most.bytesPerStep), " more after each of ",
                  counted(device.stepStarts.size(), "repetition"), ".");
}

} // namespace

std::vector<std::pair<const Frame*, std::int64_t>> linesAtPeak(const Snapshot& snapshot)
{
    if (!snapshot.fullest())
        return {};
    std::map<const Frame*, std::int64_t> bytes;
    for (const snapshot::Holding& holding : snapshot.fullest()->atPeak)
        bytes[frameAt(snapshot, snapshot.stacks[holding.stack].site)] += holding.bytes;
    std::vector<std::pair<const Frame*, std::int64_t>> lines(bytes.begin(), bytes.end());
    std::ranges::sort(lines, {}, [](const auto& row) {
        return std::tuple(-row.second, row.first ? std::string_view(row.first->file) : "",
                          row.first ? row.first->line : 0);
    });
    return lines;
}

std::string describeFailure(const Snapshot& snapshot, const Device& device, const snapshot::Failure& failure)
{
    const Frame* frame = frameAt(snapshot, snapshot.stacks[failure.stack].site);
    const std::int64_t cached = std::max<std::int64_t>(failure.level.reserved - failure.level.allocated, 0);
    const std::string text =
        concat("cuda:", std::to_string(device.index), " ran out of memory when ", frame ? lineText(frame) : "PyTorch",
               " asked for ", sizeText(failure.requested), ". ", sizeText(failure.level.allocated), " was in use, ",
               sizeText(cached), " reserved but unused",
               failure.deviceFree ? concat(", and ", sizeText(*failure.deviceFree), " free on the device") : "", ". ");
    const std::int64_t lacking = std::max(failure.requested, cached) - cached;
    if (failure.deviceFree >= failure.requested)
        return text + "The device had room, so a limit on this process or the rounding of the request refused it.";
    if (lacking <= failure.deviceFree.value_or(0)) {
        return concat(text, "That is enough, but not in one piece",
                      device.isExpandable ? "." : "; try expandable_segments:True in PYTORCH_CUDA_ALLOC_CONF.");
    }
    return failure.deviceFree
               ? concat(text, "Even without fragmentation, ", sizeText(lacking - *failure.deviceFree), " is lacking.")
               : text + "The file does not say what was free on the device.";
}

Lines sentencesOf(const Snapshot& snapshot)
{
    constexpr std::size_t MostFailures = 3;
    std::vector<const Device*> devices;
    for (const Device& device : snapshot.devices)
        devices.push_back(&device);
    std::ranges::stable_sort(devices, std::greater(), [](const Device* device) {
        return std::pair(!device->failures.empty(), device->peak.allocated);
    });
    Lines lines;
    for (const Device* each : devices) {
        const Device& device = *each;
        const bool hasHistory = device.levels.size() > 2;
        const snapshot::Level last = device.levels.back();
        lines.push_back(concat("cuda:", std::to_string(device.index),
                               device.failures.empty() ? "" : " ran out of memory. It",
                               hasHistory ? " peaked at " : " held ", sizeText(device.peak.allocated),
                               " allocated and ", sizeText(device.peak.reserved), " reserved",
                               hasHistory ? "." : "; without a history, an earlier peak is not known."));
        lines.push_back(
            concat("At the dump, ", sizeText(last.allocated), " of ", sizeText(last.reserved), " was in use."));
        if (device.strandedBytes > 0) {
            lines.back() += concat(" Fragmentation strands ", sizeText(device.strandedBytes),
                                   " in segments that are partly used, and the largest free block has ",
                                   sizeText(device.largestFree), ".");
        }
        for (const auto& failure : std::span(device.failures).last(std::min(device.failures.size(), MostFailures)))
            lines.push_back(describeFailure(snapshot, device, failure));
        if (!device.growth.empty())
            lines.push_back(growthText(snapshot, device));
        else if (!device.stepStarts.empty())
            lines.push_back(concat("The allocations repeat ", counted(device.stepStarts.size(), "time"),
                                   ", and no line holds more each time."));
    }
    return lines.empty() ? Lines{"The snapshot has no memory and no history."} : lines;
}

std::vector<Table> tablesOf(const Snapshot& snapshot)
{
    std::vector<Table> tables{{"Peak by line", {"Line", "Alive", "Share"}}, {"Growth", {"Line", "Each time"}}};
    for (const auto& [frame, bytes] : linesAtPeak(snapshot)) {
        tables[0].rows.push_back(
            {{lineText(frame), sizeText(bytes),
              formatPercent(static_cast<double>(bytes), static_cast<double>(snapshot.fullest()->peak.allocated))}});
    }
    for (const Device& device : snapshot.devices) {
        for (const snapshot::Growth& growth : device.growth)
            tables[1].rows.push_back({{lineText(frameAt(snapshot, growth.site)), formatBytes(growth.bytesPerStep)}});
    }
    for (Table& table : tables)
        table.rows.resize(std::min(table.rows.size(), MostTableRows));
    std::erase_if(tables, [](const Table& table) { return table.rows.empty(); });
    return tables;
}

std::vector<Notice> noticesOf(const Document& document, const profiler::Measured* measured)
{
    std::vector<Notice> notices;
    if (measured && !measured->refusal.empty())
        notices.push_back({"profile-mismatch", Severity::Warning, concat("Nothing is placed: ", measured->refusal, "."),
                           measured->trace->file});
    if (const Straggler straggler = stragglerOf(document); straggler.rank)
        notices.push_back({"straggler", Severity::Note, straggler.sentence});
    for (const Snapshot* snapshot : document.attached<Snapshot>()) {
        for (const Device& device : snapshot->devices) {
            if (!device.failures.empty())
                notices.push_back({"out-of-memory", Severity::Warning,
                                   describeFailure(*snapshot, device, device.failures.back()), snapshot->file});
            if (!device.growth.empty())
                notices.push_back({"memory-grows", Severity::Note, growthText(*snapshot, device), snapshot->file});
        }
    }
    return notices;
}

} // namespace fxlens::profile
