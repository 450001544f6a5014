#include "core/groups/passes/Draft.h"

#include <algorithm>

namespace fxlens::grouping {
namespace {

/// The place of the user of `input` that comes before `user` in the file, or Nowhere.
Position previousUse(const Draft& draft, NodeId input, NodeId user)
{
    const auto users = draft.graph.users(input);
    const auto found = std::lower_bound(users.begin(), users.end(), user);
    return found == users.begin() ? Draft::Nowhere : draft.positions[found[-1]];
}

} // namespace

std::vector<std::int32_t> liveValues(const Draft& draft, Position begin, Position end, Position reach)
{
    std::vector<std::int32_t> counts(end - begin + 2, 0);
    const auto isNear = [&](Position from, Position use) {
        const bool isSaved = from < draft.backwardStart && use >= draft.backwardStart;
        return from < std::min(use, end) && use - from <= reach && !isSaved;
    };
    const auto count = [&](Position from, Position use) {
        ++counts[std::max(from + 1, begin) - begin];
        --counts[std::min(use, end) + 1 - begin];
    };

    const Position first = begin - std::min(begin, reach);
    const auto last = static_cast<Position>(std::min<std::size_t>(draft.order.size(), std::size_t{end} + reach));
    std::vector<Position> lastUses(end - first, 0);
    for (Position at = begin; at < last; ++at) {
        const NodeId node = draft.order[at];
        for (const NodeId input : draft.graph.inputs(node)) {
            if (isNear(draft.positions[input], at)) {
                lastUses[draft.positions[input] - first] = at;
            } else if (draft.facts.role(input) == Role::Input) { // It has no place, and is live between its uses.
                if (const Position before = previousUse(draft, input, node); isNear(before, at))
                    count(before, at);
            }
        }
    }
    for (Position from = first; from < end; ++from) {
        if (lastUses[from - first] > from)
            count(from, lastUses[from - first]);
    }
    counts.pop_back();
    std::partial_sum(counts.begin(), counts.end(), counts.begin());
    return counts;
}

} // namespace fxlens::grouping
