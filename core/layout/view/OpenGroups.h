#pragma once

#include "core/layout/view/GraphModel.h"

#include <set>

namespace fxlens {

/// The groups that show their contents, as long as those around them do too. The root is always open.
using OpenGroups = std::set<GroupId>;

/// The first picture of `top`. A small graph is open throughout. In a large one, the groups that lead to stacks or hold
/// most of the nodes open from the top down, while there are at most 30 boxes.
[[nodiscard]] OpenGroups initialOpenGroups(const GraphModel& model, GroupId top = GroupTree::Root);

/// The groups down to `depth` levels below `top`, and those around it. At depth 0, its own entries are folded.
[[nodiscard]] OpenGroups openToDepth(const GraphModel& model, std::size_t depth, GroupId top = GroupTree::Root);

/// Opens `group` and those around it. False if they were all open.
bool openPathTo(const GraphModel& model, GroupId group, OpenGroups& open);

} // namespace fxlens
