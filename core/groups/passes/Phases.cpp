#include "core/base/Text.h"
#include "core/groups/names/MangledName.h"
#include "core/groups/passes/Passes.h"

#include <algorithm>

namespace fxlens::grouping {
namespace {

/// The gradient of a loss starts as `ones_like(loss)`, at most this far before the first backward operator.
constexpr Position MaxSeedDistance = 64;

/// Moves back over the nodes that only fetch a saved value for the node at `at`.
Position withOperands(const Draft& draft, Position at)
{
    const auto onlyFeedsNext = [&](Position from) {
        const auto users = draft.graph.users(draft.order[from]);
        return draft.facts.operation(draft.order[from]).has(Trait::View) && users.size() == 1 &&
               draft.positions[users[0]] == from + 1;
    };
    while (at > 0 && onlyFeedsNext(at - 1))
        --at;
    return at;
}

/// The first node that uses an incoming gradient or computes one. The end of the order if there is none.
Position firstGradient(const Draft& draft)
{
    const Graph& graph = draft.graph;
    auto first = static_cast<Position>(draft.order.size());
    for (const NodeId node : graph.nodes()) {
        if (draft.facts.role(node) != Role::Body && withoutCounter(graph.name(node)) == "tangents") {
            for (const NodeId user : graph.users(node))
                first = std::min(first, draft.positions[user]);
        }
    }
    if (first < draft.order.size())
        return withOperands(draft, first);

    Position seed = Draft::Nowhere;
    for (Position at = 0; at < first; ++at) {
        const std::string_view name = draft.facts.operation(draft.order[at]).name;
        if (name == "ones_like")
            seed = at;
        else if (contains(name, "_backward"))
            return seed < at && at - seed <= MaxSeedDistance ? seed : withOperands(draft, at);
    }
    return first;
}

/// A backward graph may recompute before it takes up a gradient, but it returns nothing from there.
bool returnsResultFrom(const Draft& draft, Position end)
{
    return std::any_of(draft.order.begin(), draft.order.begin() + end, [&](NodeId node) {
        const auto users = draft.graph.users(node);
        return !users.empty() && draft.facts.role(users.back()) == Role::Output;
    });
}

} // namespace

void findPhases(Draft& draft)
{
    const Position start = firstGradient(draft);
    if (start < draft.order.size() && draft.graph.info.stage != "backward" && returnsResultFrom(draft, start))
        draft.backwardStart = start;
}

} // namespace fxlens::grouping
