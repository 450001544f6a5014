#pragma once

#include "core/base/Hash.h"

#include <span>
#include <vector>

namespace fxlens::grouping {

/// A stretch in which each token equals the one `period` places on. It is at least two periods long.
struct Repeat {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::size_t period = 0;
};

/// The likeliest periods of a sequence, from the distances at which windows of a few sizes recur. Linear.
[[nodiscard]] std::vector<std::size_t> likelyPeriods(std::span<const Hash> tokens);

/// The maximal repeats with this period and no shorter one, in order. Two may overlap by less than a period. Linear.
[[nodiscard]] std::vector<Repeat> findRepeats(std::span<const Hash> tokens, std::size_t period);

} // namespace fxlens::grouping
