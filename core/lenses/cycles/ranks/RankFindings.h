#pragma once

#include "core/lenses/cycles/ranks/Ranks.h"

namespace fxlens::ranks {

/// Puts a verdict into words: deadlocks, then mismatches, then notes on what was not checked.
[[nodiscard]] std::vector<RankFinding> findingsOf(const Document& document, const Schedule& schedule,
                                                  const Verdict& verdict);

} // namespace fxlens::ranks
