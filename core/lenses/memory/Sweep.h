#pragma once

#include "core/lenses/memory/MemoryLens.h"

namespace fxlens {

/// The figures of MemoryResult for one value of a symbol.
struct SweepPoint {
    std::int64_t value = 0;
    std::optional<std::int64_t> peakBytes;
    std::optional<std::int64_t> gpuBytes;
    bool complete = false;
    Fit fit = Fit::Unknown;
};

/// The peak for each of `values` of one symbol, the others staying as they are in `result`. The engine takes them
/// as one batch. Empty if the graph has no such symbol.
[[nodiscard]] std::vector<SweepPoint> sweepSymbol(const MemoryResult& result, std::string_view symbol,
                                                  std::span<const std::int64_t> values, compute::Engine& engine);

struct LargestFit {
    SweepPoint point;        ///< If its `fit` is Unknown, sizes were left out and its value is only an upper bound.
    bool endOfRange = false; ///< It is the symbol's maximum, or 2^40 if there is none: memory is not the limit.
};

/// The largest value in a symbol's range that fits the GPU of `result`, given that the peak never falls as the
/// symbol grows. Nullopt if there is no such symbol, no capacity or no known size, or if even the least value
/// does not fit. It takes a few batches.
[[nodiscard]] std::optional<LargestFit> largestFit(const MemoryResult& result, std::string_view symbol,
                                                   compute::Engine& engine);

} // namespace fxlens
