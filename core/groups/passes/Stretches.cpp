#include "core/groups/passes/Draft.h"
#include "core/groups/passes/Passes.h"

#include <algorithm>

namespace fxlens::grouping {
namespace {

constexpr std::size_t FewStretchBoxes = 16;
constexpr std::size_t MinLength = 5;
/// A block with more entries than this is cut at its residual connections.
constexpr std::size_t LongBlock = 48;

std::vector<Fold> looseStretches(const Draft& draft, const std::vector<Entry>& entries)
{
    const auto isLoose = [&](Entry entry) {
        return !entry.isGroup() || draft.groups[entry.group].kind == GroupKind::Source;
    };
    const auto loose = static_cast<std::size_t>(std::ranges::count_if(entries, isLoose));
    if (entries.size() - loose < 2 || loose <= FewStretchBoxes)
        return {};

    std::vector<Fold> folds;
    for (std::size_t at = 0; at < entries.size(); ++at) {
        const std::size_t first = at;
        while (at < entries.size() && isLoose(entries[at]))
            ++at;
        if (at - first >= MinLength)
            folds.push_back({first, at, draft.stretchName(entries[first], entries[at - 1])});
    }
    return folds;
}

/// The stretches between the nodes that join all that is live, such as the attention half of a layer.
std::vector<Fold> branches(const Draft& draft, const DraftGroup& block)
{
    const auto live = liveValues(draft, block.begin, block.end, block.end - block.begin);
    const auto isJoin = [&](Entry entry) {
        const Position end = draft.endOf(entry) - block.begin;
        return !entry.isGroup() && live[end] == 1 && live[end - 1] > 1;
    };
    std::vector<Fold> folds;
    std::size_t first = 0;
    for (std::size_t at = 0; at <= block.entries.size(); ++at) {
        if (at < block.entries.size() && !isJoin(block.entries[at]))
            continue;
        if (at - first >= MinLength)
            folds.push_back({first, at, draft.stretchName(block.entries[first], block.entries[at - 1])});
        first = at + 1;
    }
    if (folds.size() < 2)
        return {};
    return folds;
}

} // namespace

void groupStretches(Draft& draft)
{
    for (const DraftId id : draft.preorder()) {
        const DraftGroup& group = draft.groups[id];
        const bool isLongBlock = group.kind == GroupKind::Block && group.entries.size() > LongBlock;
        std::vector<Fold> folds = isLongBlock ? branches(draft, group) : std::vector<Fold>();
        draft.fold(id, folds.empty() ? looseStretches(draft, group.entries) : std::move(folds));
    }
}

} // namespace fxlens::grouping
