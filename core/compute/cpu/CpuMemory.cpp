#include "core/compute/cpu/CpuMemory.h"

#include <algorithm>

namespace fxlens::compute {
namespace {

Lifetimes findLifetimes(const Tensors& tensors)
{
    Lifetimes lifetimes{tensors.bases, tensors.lastUses};
    auto& [owners, ends] = lifetimes;
    for (Index tensor = 0; tensor < owners.size(); ++tensor) {
        owners[tensor] = owners[owners[tensor]];
        ends[owners[tensor]] = std::max(ends[owners[tensor]], ends[tensor]);
    }
    for (Index tensor = 0; tensor < owners.size(); ++tensor)
        ends[tensor] = ends[owners[tensor]];
    return lifetimes;
}

} // namespace

CpuMemory::CpuMemory(SharedTensors tensors)
    : m_tensors(std::move(tensors))
    , m_lifetimes(findLifetimes(*m_tensors))
{
    for (Index tensor = 0; tensor < m_lifetimes.owners.size(); ++tensor) {
        if (m_lifetimes.owners[tensor] == tensor) {
            m_storages.push_back({m_tensors->births[tensor], m_lifetimes.ends[tensor], m_tensors->sizes[tensor],
                                  m_tensors->groups[tensor]});
        }
    }
    std::vector<Storage> byEnd = m_storages;
    std::ranges::stable_sort(m_storages, {}, &Storage::birth);
    std::ranges::stable_sort(byEnd, {}, &Storage::end);

    // Frees after the last allocation cannot move the peak, and are left out.
    auto freed = byEnd.begin();
    for (const Storage& storage : m_storages) {
        for (; freed->end < storage.birth; ++freed) {
            m_changes.push_back(2 * freed->size + 1);
            m_steps.push_back(freed->end);
        }
        m_changes.push_back(2 * storage.size);
        m_steps.push_back(storage.birth);
    }
}

Peaks CpuMemory::peaks(std::span<const std::int64_t> sizes, Index variantCount) const
{
    const std::size_t sizeCount = m_tensors->sizeCount;
    const std::size_t groupCount = m_tensors->groupCount;
    Peaks peaks{.groupBytes = std::vector<std::int64_t>(groupCount * variantCount, 0)};
    std::vector<std::int64_t> amounts(2 * sizeCount);
    for (std::size_t variant = 0; variant < variantCount; ++variant) {
        const auto table = sizes.subspan(variant * sizeCount, sizeCount);
        for (std::size_t size = 0; size < sizeCount; ++size) {
            amounts[2 * size] = table[size];
            amounts[2 * size + 1] = -table[size];
        }
        std::int64_t live = 0;
        std::int64_t peak = 0;
        std::size_t peakChange = 0;
        for (std::size_t change = 0; change < m_changes.size(); ++change) {
            live += amounts[m_changes[change]];
            peakChange = live > peak ? change : peakChange;
            peak = std::max(peak, live);
        }
        const Index step = peak == 0 ? 0 : m_steps[peakChange];
        peaks.bytes.push_back(peak);
        peaks.steps.push_back(step);
        for (const Storage& storage : m_storages) {
            if (storage.birth > step)
                break;
            if (storage.end >= step)
                peaks.groupBytes[variant * groupCount + storage.group] += table[storage.size];
        }
    }
    return peaks;
}

} // namespace fxlens::compute
