#include "core/lenses/fusion/Plan.h"

#include "core/base/Text.h"

#include <algorithm>

namespace fxlens::fusion {

void Totals::addLaunch(std::optional<double> moved)
{
    ++launches;
    bytes += moved.value_or(0);
    complete &= moved.has_value();
}

std::optional<std::int64_t> Totals::exactBytes() const
{
    return complete && bytes < 0x1p63 ? std::optional(static_cast<std::int64_t>(bytes)) : std::nullopt;
}

std::string Totals::trafficText() const
{
    return complete ? formatBytes(bytes) : bytes > 0 ? "≥ " + formatBytes(bytes) : "unknown";
}

Totals Plan::totals() const
{
    Totals totals;
    for (const Kernel& kernel : kernels) {
        totals.addLaunch(kernel.bytes);
        totals.fusedKernels += kernel.isFused ? 1 : 0;
    }
    return totals;
}

std::vector<Refusal> Plan::refusals() const
{
    std::vector<Refusal> found;
    for (const NodeId node : reasons.ids()) {
        if (reasons[node].empty())
            continue;
        const auto same = std::ranges::find(found, reasons[node], &Refusal::reason);
        (same == found.end() ? found.emplace_back(Refusal{reasons[node]}) : *same).nodes.push_back(node);
    }
    std::ranges::stable_sort(found, std::greater(), [](const Refusal& refusal) { return refusal.nodes.size(); });
    return found;
}

} // namespace fxlens::fusion
