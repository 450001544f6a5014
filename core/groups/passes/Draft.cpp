#include "core/groups/passes/Draft.h"

#include "core/base/Text.h"
#include "core/groups/passes/ProgramOrder.h"

namespace fxlens::grouping {

Draft::Draft(const Graph& source, std::stop_token stopToken)
    : graph(source)
    , stop(std::move(stopToken))
    , facts(source)
    , order(programOrder(facts))
    , positions(source.nodeCount(), Nowhere)
    , backwardStart(static_cast<Position>(order.size()))
    , moduleOf(source.nodeCount(), ModuleTree::Root)
{
    for (Position at = 0; at < order.size(); ++at)
        positions[order[at]] = at;
    groups.add({.end = static_cast<Position>(order.size())});
}

Position Draft::beginOf(Entry entry) const
{
    return entry.isGroup() ? groups[entry.group].begin : positions[entry.node];
}

Position Draft::endOf(Entry entry) const
{
    return entry.isGroup() ? groups[entry.group].end : positions[entry.node] + 1;
}

std::vector<DraftId> Draft::preorder() const
{
    std::vector<DraftId> result;
    std::vector<DraftId> pending{Root};
    while (!pending.empty()) {
        result.push_back(pending.back());
        pending.pop_back();
        const auto& entries = groups[result.back()].entries;
        for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
            if (entry->isGroup())
                pending.push_back(entry->group);
        }
    }
    return result;
}

std::string Draft::stretchName(Entry first, Entry last) const
{
    constexpr std::size_t MaxLength = 24;
    const auto isNamed = [&](Entry entry) {
        return !entry.isGroup() || groups[entry.group].kind != GroupKind::Stretch;
    };
    const auto nameOf = [&](Entry entry) {
        return elided(entry.isGroup() ? groups[entry.group].name : graph.name(entry.node), MaxLength);
    };
    while (!isNamed(first))
        first = groups[first.group].entries.front();
    while (!isNamed(last))
        last = groups[last.group].entries.back();
    return concat(nameOf(first), " … ", nameOf(last));
}

IdRange<DraftId> Draft::fold(DraftId parent, std::vector<Fold> folds)
{
    const std::size_t firstNew = groups.size();
    if (folds.empty())
        return {firstNew, firstNew};
    const std::vector<Entry> old = std::move(groups[parent].entries);
    const auto at = [&](std::size_t index) { return old.begin() + static_cast<std::ptrdiff_t>(index); };
    std::vector<Entry> entries;
    std::size_t done = 0;
    for (Fold& fold : folds) {
        entries.insert(entries.end(), at(done), at(fold.first));
        entries.push_back({.group = groups.add({std::move(fold.name),
                                                fold.kind,
                                                beginOf(old[fold.first]),
                                                endOf(old[fold.last - 1]),
                                                {at(fold.first), at(fold.last)}})});
        done = fold.last;
    }
    entries.insert(entries.end(), at(done), old.end());
    groups[parent].entries = std::move(entries);
    return {firstNew, groups.size()};
}

} // namespace fxlens::grouping
