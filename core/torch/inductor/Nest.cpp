#include "core/torch/inductor/Nest.h"

#include <algorithm>

namespace fxlens::inductor {
namespace {

void sortUnique(std::vector<Access>& accesses)
{
    std::ranges::sort(accesses);
    accesses.erase(std::unique(accesses.begin(), accesses.end()), accesses.end());
}

/// The sizes of loops in this order, once neighbours are joined.
IndexId joined(Indexing& indices, std::span<const IndexId> uses, const Sizes& sizes, const Order& order)
{
    Sizes loops;
    for (std::size_t at = 0; at < order.size(); ++at) {
        const auto allows = [&](IndexId use) { return indices[use].joins(order[at - 1], order[at]); };
        if (at > 0 && std::ranges::all_of(uses, allows))
            loops.back() *= sizes[order[at]];
        else
            loops.push_back(sizes[order[at]]);
    }
    return indices.shape(loops);
}

} // namespace

Nest nestOf(Program& program, StepId id)
{
    Indexing& indices = program.indices;
    const Step& step = program.steps[id];
    const auto reads = program.reads(step.formula);
    Nest nest{.steps = {id}};
    nest.reads.reserve(reads.size());
    if (step.kind >= Step::Kind::Library) {
        for (const Read& read : reads)
            nest.reads.push_back({read.storage, read.index});
        return nest;
    }

    const Storage& result = program.storages[step.result];
    const Sizes& sizes = indices[step.loops].sizes;
    const std::size_t parallel = sizes.size() - step.reduced;
    IndexId written = result.layout;
    if (step.scatters) {
        written = indices.strided(step.loops, indices[step.loops].strides, 0, 2 * std::uint64_t{id.index} + 1);
    } else if (step.reduced > 0) {
        Sizes strides = indices[written].strides;
        strides.resize(sizes.size(), 0);
        written = indices.strided(step.loops, strides);
    }

    // Loads sort before uses of the position, which have no say in the order of the loops.
    std::vector<IndexId> uses;
    uses.reserve(reads.size() + 1);
    uses.push_back(written);
    std::size_t addressCount = 1;
    for (const Read& read : reads) {
        uses.push_back(read.storage.valid() ? program.addresses(read.storage, read.index) : read.index);
        addressCount += read.storage.valid();
    }
    const auto addresses = std::span(uses).first(addressCount);
    Order order = preferredOrder(indices, addresses, sizes, 0, parallel);
    const Order inner = step.reduced > 0 ? preferredOrder(indices, addresses, sizes, parallel, sizes.size()) : Order();
    nest.loops = {joined(indices, uses, sizes, order), joined(indices, uses, sizes, inner)};
    order.insert(order.end(), inner.begin(), inner.end());

    nest.writes = {{step.result, indices.walked(written, order)}};
    for (std::size_t at = 1; at < addressCount; ++at)
        nest.reads.push_back({reads[at - 1].storage, indices.walked(uses[at], order)});
    sortUnique(nest.reads);
    nest.shape = step.loops;
    nest.generated = true;
    nest.reduces = step.reduced > 0;
    nest.onGpu = result.element.onGpu;
    nest.firstLoops = nest.lastLoops = nest.loops;
    return nest;
}

void absorb(const Indexing& indices, Nest& first, Nest& second, std::size_t commonLoops)
{
    first.steps.insert(first.steps.end(), second.steps.begin(), second.steps.end());
    first.writes.insert(first.writes.end(), second.writes.begin(), second.writes.end());
    first.reads.insert(first.reads.end(), second.reads.begin(), second.reads.end());
    sortUnique(first.writes);
    sortUnique(first.reads);
    std::erase_if(first.reads, [&](const Access& read) { return std::ranges::binary_search(first.writes, read); });

    const bool isFiner = indices[second.loops.parallel].rank() > indices[first.loops.parallel].rank();
    if (!first.reduces && (second.reduces || (isFiner && commonLoops == 0)))
        first.loops = second.loops;
    if (commonLoops == 0)
        first.firstLoops = first.loops;
    first.lastLoops = commonLoops == 0 ? first.loops : second.lastLoops;
    first.commonLoops = commonLoops;
    first.reduces = first.reduces || second.reduces;
    first.first = std::min(first.first, second.first);
    first.last = std::max(first.last, second.last);
    if (first.shape != second.shape)
        first.shape = {};
    second = {};
}

} // namespace fxlens::inductor
