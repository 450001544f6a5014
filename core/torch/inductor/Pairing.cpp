#include "core/torch/inductor/Pairing.h"

#include <algorithm>

namespace fxlens::inductor {
namespace {

auto accessesTo(const std::vector<Access>& accesses, StorageId storage)
{
    return std::ranges::equal_range(accesses, storage, {}, &Access::storage);
}

} // namespace

std::int64_t bytesOf(const Program& program, const Access& access)
{
    const Storage& storage = program.storages[access.storage];
    const Index& addresses = program.indices[access.addresses];
    const std::int64_t touched = addresses.twist != 0 ? addresses.count : addresses.reach;
    return storage.element.empty
               ? 0
               : times(std::min(touched, program.indices[storage.shape].count), storage.element.bytes);
}

Pairing::Pairing(Program& program, const Config& config, const Column<StepId, Nest>& nests)
    : m_program(program)
    , m_config(config)
    , m_userCounts(program.storages.size(), 0)
{
    for (const Nest& nest : nests) {
        StorageId previous;
        for (const Access& read : nest.reads)
            m_userCounts[read.storage] += std::exchange(previous, read.storage) != read.storage;
    }
}

bool Pairing::mayMatch(const Nest& first, const Nest& second) const
{
    constexpr std::int64_t MostSteps = 512; // However high the switch is set, a merge stays cheap.
    return first.onGpu == second.onGpu &&
           std::ssize(first.steps) + std::ssize(second.steps) <= std::min(m_config.maxFusionSize, MostSteps);
}

/// The CPU's rule for one nest.
bool Pairing::haveSameLoops(const Nest& first, const Nest& second) const
{
    if (first.commonLoops > 0 || second.commonLoops > 0)
        return false;
    if (first.loops == second.loops)
        return true;
    if (first.reduces)
        return false;
    const Sizes& own = m_program.indices[first.loops.parallel].sizes;
    Sizes other = m_program.indices[second.loops.parallel].sizes;
    if (second.reduces) {
        const Sizes& reduced = m_program.indices[second.loops.reduced].sizes;
        other.insert(other.end(), reduced.begin(), reduced.end());
        return own == other;
    }
    // A single step whose loops were all joined into one can take them apart again.
    const Nest& flat = own.size() < other.size() ? first : second;
    return std::min(own.size(), other.size()) == 1 && flat.steps.size() == 1 && first.shape.valid() &&
           first.shape == second.shape;
}

/// A GPU minds only how many elements there are, and how many go into each result.
bool Pairing::fitOneGrid(const Nest& first, const Nest& second) const
{
    const auto counts = [&](const Nest& nest) {
        return std::pair(m_program.indices[nest.loops.parallel].count, m_program.indices[nest.loops.reduced].count);
    };
    if (first.reduces == second.reduces)
        return counts(first) == counts(second);
    const auto [results, each] = counts(first.reduces ? first : second);
    const std::int64_t elements = counts(first.reduces ? second : first).first;
    return elements == results || elements == results * each;
}

std::size_t Pairing::commonLoops(const Nest& first, const Nest& second) const
{
    if (first.commonLoops > 0 && second.commonLoops > 0)
        return first.commonLoops == second.commonLoops ? first.commonLoops : 0;
    const Sizes& a = m_program.indices[first.lastLoops.parallel].sizes;
    const Sizes& b = m_program.indices[second.firstLoops.parallel].sizes;
    const std::size_t depth = std::min(a.size(), b.size());
    const std::size_t settled = std::max(first.commonLoops, second.commonLoops);
    const bool same = std::equal(a.begin(), a.begin() + static_cast<std::ptrdiff_t>(depth), b.begin());
    return same && (settled == 0 || settled == depth) ? depth : 0;
}

bool Pairing::agree(const Access& a, const Access& b, bool inAnyOrder)
{
    if (a == b || !inAnyOrder)
        return a == b;
    Indexing& indices = m_program.indices;
    const Index& x = indices[a.addresses];
    const Index& y = indices[b.addresses];
    return x.count == y.count && indices.walked(a.addresses, x.order()) == indices.walked(b.addresses, y.order());
}

/// What both touch in the same order. Nullopt if the second reads a result of the first in another order.
std::optional<std::int64_t> Pairing::sharedBytes(const Nest& first, const Nest& second)
{
    const bool inAnyOrder = m_reorders && first.onGpu && !(first.reduces && second.reduces);
    std::int64_t bytes = 0;
    for (const Access& read : second.reads) {
        const auto agrees = [&](const Access& other) { return agree(other, read, inAnyOrder); };
        const auto written = accessesTo(first.writes, read.storage);
        if (!std::ranges::all_of(written, agrees))
            return {};
        if (!written.empty() || std::ranges::any_of(accessesTo(first.reads, read.storage), agrees))
            bytes = std::min(bytes + bytesOf(m_program, read), MaximumElements);
    }
    // A scatter cannot start before all of its target is there.
    for (const StepId id : second.steps) {
        const Step& step = m_program.steps[id];
        if (step.scatters &&
            !(accessesTo(first.writes, step.overwrites).empty() && accessesTo(first.reads, step.overwrites).empty()))
            return {};
    }
    return bytes;
}

/// Apart, the two could reuse the memory of inputs of one size that nothing else reads.
bool Pairing::raisesPeakMemory(const Nest& first, const Nest& second, std::int64_t saved) const
{
    const auto sizesFreedBy = [&](const Nest& nest) {
        std::vector<std::pair<std::int64_t, int>> sizes;
        for (const Access& read : nest.reads) {
            const Storage& storage = m_program.storages[read.storage];
            if (storage.writer.valid() && !storage.escapes && m_userCounts[read.storage] == 1)
                sizes.emplace_back(m_program.indices[storage.shape].count, storage.element.bytes);
        }
        std::ranges::sort(sizes);
        sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
        return sizes;
    };
    const auto own = sizesFreedBy(first);
    if (own.empty())
        return false;
    std::int64_t held = 0;
    for (const auto& size : sizesFreedBy(second))
        held = std::min(held + (std::ranges::binary_search(own, size) ? size.first : 0), MaximumElements);
    return held > times(saved, 32);
}

std::optional<Match> Pairing::match(const Nest& first, const Nest& second, bool feeds)
{
    constexpr std::int64_t FewestBytesSideBySide = 10;
    constexpr std::size_t MostStepsSideBySide = 16;
    Match match;
    if (first.onGpu) {
        if (!fitOneGrid(first, second))
            return {};
    } else if (!feeds) {
        if (first.steps.size() + second.steps.size() > MostStepsSideBySide || !haveSameLoops(first, second))
            return {};
    } else if (first.reduces || !haveSameLoops(first, second)) {
        match.commonLoops = commonLoops(first, second);
        if (match.commonLoops == 0)
            return {};
    }

    const std::optional<std::int64_t> bytes = sharedBytes(first, second);
    const bool needsNothingShared = m_config.aggressiveFusion && !first.reduces && !second.reduces;
    if (!bytes ||
        *bytes < (!feeds               ? FewestBytesSideBySide
                  : needsNothingShared ? 0
                                       : 1) ||
        raisesPeakMemory(first, second, *bytes))
        return {};
    match.sharedBytes = *bytes;
    return match;
}

} // namespace fxlens::inductor
