#include "core/lenses/memory/Sweep.h"

#include "core/lenses/memory/Model.h"

#include <algorithm>
#include <utility>

namespace fxlens {
namespace {

using namespace memory;

/// Up to 64 values that rise from `low` to `high`, both included.
std::vector<std::int64_t> spread(std::int64_t low, std::int64_t high)
{
    constexpr std::int64_t Gaps = 63;
    std::vector<std::int64_t> values;
    for (std::int64_t value = low; value < high; value += (high - low + Gaps - 1) / Gaps)
        values.push_back(value);
    values.push_back(high);
    return values;
}

} // namespace

std::vector<SweepPoint> sweepSymbol(const MemoryResult& result, std::string_view symbol,
                                    std::span<const std::int64_t> values, compute::Engine& engine)
{
    if (!result.model || !result.model->sizes.symbols().contains(symbol))
        return {};
    const Model& model = *result.model;
    const SymbolTable& numbers = model.sizes.symbols();
    std::vector<std::optional<std::int64_t>> symbolValues(numbers.size());
    for (const Symbol& other : result.symbols)
        symbolValues[numbers.at(other.name)] = other.value;

    const bool byDevice = model.usesAccelerator && model.devices.size() > 1;
    // Variants of the run go to the engine together, unless their tables grow too large.
    constexpr std::size_t MaxEntries = 1 << 23;
    std::vector<std::int64_t> tables;
    compute::Index pending = 0;
    std::vector<std::int64_t> peaks;
    const auto flush = [&] {
        const auto bytes = engine.peaks(model.tensors, tables, std::exchange(pending, 0)).bytes;
        peaks.insert(peaks.end(), bytes.begin(), bytes.end());
        tables.clear();
    };
    // The peak of one device is that of a variant in which the others hold nothing.
    const auto add = [&](std::span<const std::int64_t> slotBytes, std::optional<std::size_t> device) {
        for (std::size_t slot = 0; slot < slotBytes.size(); ++slot) {
            const bool counts = slotBytes[slot] > 0 && (!device || model.slots[slot].device == *device);
            tables.push_back(counts ? slotBytes[slot] : 0);
        }
        if (++pending * (slotBytes.size() + model.tensors->groupCount) >= MaxEntries)
            flush();
    };

    std::vector<Demand> demands;
    for (const std::int64_t value : values) {
        symbolValues[numbers.find(symbol)->second] = value;
        const std::vector<std::int64_t> slotBytes = model.slotBytes(model.sizes.evaluate(symbolValues));
        demands.emplace_back(model, slotBytes);
        add(slotBytes, std::nullopt);
        for (std::size_t device = 0; byDevice && device < model.devices.size(); ++device)
            add(slotBytes, device);
    }
    flush();

    std::vector<SweepPoint> points;
    auto peak = peaks.begin();
    for (Demand& demand : demands) {
        demand.total = *peak++;
        for (const Model::Device& device : model.devices)
            demand.addDevicePeak(device, byDevice ? *peak++ : demand.total);
        points.push_back({values[points.size()], demand.anyKnown ? std::optional(demand.total) : std::nullopt,
                          demand.gpuBytes(model), demand.complete, demand.fit(model, result.gpu)});
    }
    return points;
}

std::optional<LargestFit> largestFit(const MemoryResult& result, std::string_view symbol, compute::Engine& engine)
{
    constexpr std::int64_t Unbounded = std::int64_t{1} << 40;
    const auto found = std::ranges::find(result.symbols, symbol, &Symbol::name);
    if (found == result.symbols.end() || !result.gpu || !result.gpu->capacity)
        return std::nullopt;
    const std::int64_t last = found->maximum.value_or(std::max(Unbounded, found->minimum));

    // An expression that overflows makes a size unknown, which must not pass for memory that is no longer needed.
    std::optional<SweepPoint> best;
    const auto fits = [&](const SweepPoint& point) {
        const bool lostASize = best && !point.complete && (best->complete || point.gpuBytes < best->gpuBytes);
        return point.fit != Fit::DoesNotFit && !lostASize;
    };
    for (std::int64_t low = found->minimum, high = last; low <= high;) {
        for (const SweepPoint& point : sweepSymbol(result, symbol, spread(low, high), engine)) {
            if (!fits(point)) {
                high = point.value - 1;
                break;
            }
            best = point;
            low = point.value + 1;
        }
    }
    if (!best || !best->gpuBytes)
        return std::nullopt;
    return LargestFit{*best, best->value == last};
}

} // namespace fxlens
