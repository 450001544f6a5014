#include "core/groups/passes/Passes.h"

#include <algorithm>

namespace fxlens::grouping {
namespace {

constexpr std::size_t MaxBoxes = 150;
constexpr std::size_t BoxesPerPart = 100;
constexpr std::size_t PartsPerLevel = 24;
/// Up to this many inputs and outputs at either end of a group stay outside its parts.
constexpr std::size_t MaxKeptOut = 12;

/// The index of the first entry of each box, a run being one box, and then the index after the last box.
std::vector<std::size_t> boxStarts(const Draft& draft, DraftId group)
{
    const auto& entries = draft.groups[group].entries;
    const auto isOutsideBody = [&](Entry entry) {
        return entry.isGroup() ? draft.groups[entry.group].kind == GroupKind::Inputs
                               : draft.facts.role(entry.node) != Role::Body;
    };
    std::size_t first = 0;
    std::size_t last = entries.size();
    if (draft.groups[group].kind != GroupKind::Inputs) {
        while (first < std::min(last, MaxKeptOut) && isOutsideBody(entries[first]))
            ++first;
        while (last > first && entries.size() - last < MaxKeptOut && isOutsideBody(entries[last - 1]))
            --last;
    }

    std::vector<std::size_t> starts;
    for (std::size_t at = first; at < last; ++at) {
        if (!entries[at].isGroup() || !draft.groups[entries[at].group].continuesRun)
            starts.push_back(at);
    }
    starts.push_back(last);
    return starts;
}

/// Folds the boxes of a group into equal parts of at most `size`, if they are more than `limit`. Says if it did.
bool foldEvenly(Draft& draft, DraftId group, std::size_t limit, std::size_t size)
{
    if (draft.groups[group].entries.size() <= limit)
        return false;
    const std::vector<std::size_t> starts = boxStarts(draft, group);
    const std::size_t boxes = starts.size() - 1;
    if (boxes <= limit)
        return false;
    const auto& entries = draft.groups[group].entries;
    const std::size_t parts = (boxes + size - 1) / size;
    std::vector<Fold> folds;
    for (std::size_t part = 0; part < parts; ++part) {
        const std::size_t first = starts[boxes * part / parts];
        const std::size_t last = starts[boxes * (part + 1) / parts];
        folds.push_back({first, last, draft.stretchName(entries[first], entries[last - 1])});
    }
    draft.fold(group, std::move(folds));
    return true;
}

} // namespace

void splitHugeGroups(Draft& draft)
{
    for (const DraftId group : draft.preorder()) {
        bool isSplit = foldEvenly(draft, group, MaxBoxes, BoxesPerPart);
        while (isSplit)
            isSplit = foldEvenly(draft, group, PartsPerLevel, PartsPerLevel);
    }
}

} // namespace fxlens::grouping
