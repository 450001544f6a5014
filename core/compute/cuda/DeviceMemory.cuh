#pragma once

#include "core/compute/cuda/DeviceArray.cuh"

#include <cmath>
#include <thrust/count.h>
#include <thrust/sort.h>

// The memory passes on the device. An *event* is the allocation or the free of a storage, and a *chunk* is a run of
// events or tensors that one thread walks for one variant. Neighbouring threads take the same chunk for neighbouring
// variants, so they read the same events and neighbouring sizes. Nothing of the size variants × events is stored.

namespace fxlens::compute {
namespace memory_steps {

/// The time of an event is twice its step, plus one for a free. Views have this one, which sorts last.
constexpr Index Never = UINT32_MAX;

/// Pointer jumping within one launch: each thread publishes how far it has come, and the others leap by that.
struct FindOwner {
    Index* owners;
    FXLENS_KERNEL void operator()(std::size_t tensor) const
    {
        constexpr auto Relaxed = cuda::std::memory_order_relaxed;
        Index owner = atomically(owners[tensor]).load(Relaxed);
        for (Index next = atomically(owners[owner]).load(Relaxed); next != owner;
             next = atomically(owners[owner]).load(Relaxed)) {
            owner = next;
            atomically(owners[tensor]).store(owner, Relaxed);
        }
    }
};

/// Only owners' entries are written, and only views' entries are read.
struct ExtendOwner {
    const Index* owners;
    Index* ends;
    FXLENS_KERNEL void operator()(std::size_t tensor) const
    {
        if (owners[tensor] != tensor)
            atomically(ends[owners[tensor]]).fetch_max(ends[tensor], cuda::std::memory_order_relaxed);
    }
};

/// Also gives each view the end of its owner.
struct MakeEvents {
    const Index* owners;
    const Index* births;
    const Index* sizes;
    Index* ends;
    Index* times;
    Index* eventSizes;
    FXLENS_KERNEL void operator()(std::size_t tensor) const
    {
        const bool owns = owners[tensor] == tensor;
        if (!owns)
            ends[tensor] = ends[owners[tensor]];
        times[2 * tensor] = owns ? 2 * births[tensor] : Never;
        times[2 * tensor + 1] = owns ? 2 * ends[tensor] + 1 : Never;
        eventSizes[2 * tensor] = eventSizes[2 * tensor + 1] = sizes[tensor];
    }
};

/// From a table for each variant to a row of variants for each size.
struct Transpose {
    const std::int64_t* tables;
    std::size_t sizeCount;
    std::size_t variantCount;
    std::int64_t* rows;
    FXLENS_KERNEL void operator()(std::size_t index) const
    {
        rows[index] = tables[index % variantCount * sizeCount + index / variantCount];
    }
};

/// Cuts `itemCount` items into about as many chunks as each has items, for each variant.
struct Chunks {
    std::size_t itemCount;
    std::size_t variantCount;
    std::size_t length;

    Chunks(std::size_t items, std::size_t variants)
        : itemCount(items)
        , variantCount(variants)
        , length(static_cast<std::size_t>(std::sqrt(static_cast<double>(items))) + 1)
    {
    }

    [[nodiscard]] std::size_t threadCount() const { return (itemCount + length - 1) / length * variantCount; }
    [[nodiscard]] FXLENS_KERNEL std::size_t variant(std::size_t thread) const { return thread % variantCount; }
    [[nodiscard]] FXLENS_KERNEL std::size_t begin(std::size_t thread) const { return thread / variantCount * length; }
    [[nodiscard]] FXLENS_KERNEL std::size_t end(std::size_t thread) const
    {
        return begin(thread) + length < itemCount ? begin(thread) + length : itemCount;
    }
};

/// What a run of events does to the live bytes: their change, and the highest that they rise on the way.
struct Rise {
    std::int64_t change;
    std::int64_t peak;
    Index step;

    FXLENS_KERNEL void append(const Rise& next)
    {
        if (change + next.peak > peak) {
            peak = change + next.peak;
            step = next.step;
        }
        change += next.change;
    }
};

struct ScanChunk {
    Chunks chunks;
    const Index* times;
    const Index* eventSizes;
    const std::int64_t* rows;
    Rise* rises;
    FXLENS_KERNEL void operator()(std::size_t thread) const
    {
        const std::int64_t* column = rows + chunks.variant(thread);
        Rise rise{0, 0, 0};
        for (std::size_t event = chunks.begin(thread), end = chunks.end(thread); event < end; ++event) {
            const std::int64_t bytes = column[eventSizes[event] * chunks.variantCount];
            const std::int64_t change = times[event] % 2 == 0 ? bytes : -bytes;
            rise.append({change, change, times[event] / 2});
        }
        rises[thread] = rise;
    }
};

struct JoinChunks {
    const Rise* rises;
    std::size_t riseCount;
    std::size_t variantCount;
    std::int64_t* bytes;
    Index* steps;
    FXLENS_KERNEL void operator()(std::size_t variant) const
    {
        Rise rise{0, 0, 0};
        for (std::size_t at = variant; at < riseCount; at += variantCount)
            rise.append(rises[at]);
        bytes[variant] = rise.peak;
        steps[variant] = rise.step;
    }
};

/// Neighbouring tensors tend to share a group, so a thread adds to the totals only when the group changes.
struct SumGroups {
    Chunks chunks;
    const Index* owners;
    const Index* births;
    const Index* ends;
    const Index* sizes;
    const Index* groups;
    const Index* steps;
    const std::int64_t* rows;
    std::size_t groupCount;
    std::int64_t* groupBytes;
    FXLENS_KERNEL void operator()(std::size_t thread) const
    {
        const std::size_t variant = chunks.variant(thread);
        const Index step = steps[variant];
        std::int64_t* totals = groupBytes + variant * groupCount;
        std::int64_t sum = 0;
        Index group = 0;
        for (std::size_t tensor = chunks.begin(thread), end = chunks.end(thread); tensor < end; ++tensor) {
            if (owners[tensor] != tensor || births[tensor] > step || ends[tensor] < step)
                continue;
            if (groups[tensor] != group && sum != 0) {
                addAtomically(totals[group], sum);
                sum = 0;
            }
            group = groups[tensor];
            sum += rows[sizes[tensor] * chunks.variantCount + variant];
        }
        if (sum != 0)
            addAtomically(totals[group], sum);
    }
};

} // namespace memory_steps

/// One run's tensors on the device, with their lifetimes and their events in order.
class DeviceMemory
{
public:
    /// Does nothing if these tensors are on the device already.
    void load(const SharedTensors& tensors, Scratch& scratch)
    {
        using namespace memory_steps;
        if (tensors == m_tensors)
            return;
        m_tensors.reset(); // in case of a failure halfway
        m_owners.upload(tensors->bases);
        m_births.upload(tensors->births);
        m_ends.upload(tensors->lastUses);
        m_sizes.upload(tensors->sizes);
        m_groups.upload(tensors->groups);
        const std::size_t count = m_owners.size();
        m_times.resize(2 * count);
        m_eventSizes.resize(2 * count);

        forEachIndex(count, FindOwner{m_owners.data()});
        forEachIndex(count, ExtendOwner{m_owners.data(), m_ends.data()});
        forEachIndex(count, MakeEvents{m_owners.data(), m_births.data(), m_sizes.data(), m_ends.data(), m_times.data(),
                                       m_eventSizes.data()});
        thrust::sort_by_key(scratch.policy(), m_times.data(), m_times.end(), m_eventSizes.data());
        const auto unused = thrust::count(scratch.policy(), m_times.data(), m_times.end(), Never);
        m_times.resize(2 * count - static_cast<std::size_t>(unused));
        m_tensors = tensors;
    }

    [[nodiscard]] Lifetimes lifetimes() const { return {m_owners.download(), m_ends.download()}; }

    /// Five launches, whatever the numbers of tensors and variants.
    [[nodiscard]] Peaks peaks(std::span<const std::int64_t> sizes, std::size_t variantCount)
    {
        using namespace memory_steps;
        const Chunks events(m_times.size(), variantCount);
        const Chunks tensors(m_owners.size(), variantCount);
        m_tables.upload(sizes);
        m_rows.resize(sizes.size());
        m_rises.resize(events.threadCount());
        m_bytes.resize(variantCount);
        m_steps.resize(variantCount);
        m_groupBytes.assign(m_tensors->groupCount * variantCount, 0);

        forEachIndex(sizes.size(), Transpose{m_tables.data(), m_tensors->sizeCount, variantCount, m_rows.data()});
        forEachIndex(m_rises.size(),
                     ScanChunk{events, m_times.data(), m_eventSizes.data(), m_rows.data(), m_rises.data()});
        forEachIndex(variantCount,
                     JoinChunks{m_rises.data(), m_rises.size(), variantCount, m_bytes.data(), m_steps.data()});
        forEachIndex(tensors.threadCount(), SumGroups{tensors, m_owners.data(), m_births.data(), m_ends.data(),
                                                      m_sizes.data(), m_groups.data(), m_steps.data(), m_rows.data(),
                                                      m_tensors->groupCount, m_groupBytes.data()});
        return {m_bytes.download(), m_steps.download(), m_groupBytes.download()};
    }

private:
    SharedTensors m_tensors;
    DeviceArray<Index> m_owners;
    DeviceArray<Index> m_births;
    DeviceArray<Index> m_ends;
    DeviceArray<Index> m_sizes;
    DeviceArray<Index> m_groups;
    DeviceArray<Index> m_times;
    DeviceArray<Index> m_eventSizes;

    DeviceArray<std::int64_t> m_tables;
    DeviceArray<std::int64_t> m_rows;
    DeviceArray<memory_steps::Rise> m_rises;
    DeviceArray<std::int64_t> m_bytes;
    DeviceArray<Index> m_steps;
    DeviceArray<std::int64_t> m_groupBytes;
};

} // namespace fxlens::compute
