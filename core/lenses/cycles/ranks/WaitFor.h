#pragma once

#include "core/compute/Engine.h"
#include "core/lenses/cycles/ranks/Mismatch.h"

namespace fxlens::ranks {

/// A rank on a cycle. The next one has not issued the collective at `position` of `group`, which this one has.
struct Hop {
    Index rank = 0;
    Index group = 0;
    Index position = 0; ///< The rank waits for this collective, or for a later one of the group.
};

struct Deadlock {
    std::vector<Hop> cycle;   ///< A shortest one through the lowest rank.
    std::vector<Index> ranks; ///< All that wait for each other, of which the cycle may have only some.
};

/// Where a job comes to rest.
struct Verdict {
    std::vector<Mismatch> mismatches;
    std::vector<Deadlock> deadlocks;
    std::vector<Index> blockedAt; ///< For each rank, the wait from which it never returns, or NoIndex.
};

/// Joins the ranks into one graph of who waits for whom, and finds its cycles. Linear in the steps.
///
/// Issuing never blocks. A collective ends once every member has issued it, they agree on it, and the one before it on
/// its group has ended. A wait blocks its rank until then.
[[nodiscard]] Verdict judge(const Schedule& schedule, compute::Engine& engine);

} // namespace fxlens::ranks
