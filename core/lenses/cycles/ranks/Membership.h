#pragma once

#include "core/lenses/cycles/ranks/Schedule.h"

namespace fxlens::ranks {

/// The name that PyTorch gives the default group, which holds every rank.
constexpr std::string_view WorldGroup = "0";

/// Makes the groups of a schedule from its ranks' uses of them.
///
/// A capture lists the members. In a log they are the ranks that use the name, and a rank that never does is a member
/// only on evidence: the group is the default one; or it is smaller than a `group_size` argument or than its peers on
/// the same mesh dimension, and the rank has no group on that dimension.
void findGroups(Schedule& schedule);

/// Equal for ranks that issue the same kinds of collective, on groups that correspond.
[[nodiscard]] std::uint64_t patternOf(const Rank& rank);

} // namespace fxlens::ranks
