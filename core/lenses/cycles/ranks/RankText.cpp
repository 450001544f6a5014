#include "core/lenses/cycles/ranks/RankText.h"

#include "core/base/Text.h"

#include <algorithm>

namespace fxlens::ranks {
namespace {

const Frame* modelFrame(const Graph& graph, NodeId node)
{
    const std::span<const Frame> stack = graph.stack(node);
    const auto frame = std::find_if(stack.rbegin(), stack.rend(), [](const Frame& each) {
        return !contains(each.file, "-packages/torch/") && !each.file.starts_with("torch/") &&
               !contains(each.file, "/torch/distributed/");
    });
    return frame == stack.rend() ? nullptr : &*frame;
}

const Frame* closestModelFrame(const Graph& graph, NodeId node)
{
    constexpr std::size_t Reach = 30;
    for (std::size_t distance = 1; distance <= Reach; ++distance) {
        for (const std::size_t other : {node.index - distance, node.index + distance}) {
            if (const Frame* frame = other < graph.nodeCount() ? modelFrame(graph, NodeId(other)) : nullptr)
                return frame;
        }
    }
    return nullptr;
}

} // namespace

std::string ranksText(const Schedule& schedule, std::span<const Index> ranks)
{
    constexpr std::size_t MostParts = 4;
    const auto numberAt = [&](std::size_t at) { return schedule.ranks[ranks[at]].runs.rank; };
    std::vector<std::string> parts;
    std::size_t first = 0;
    while (first < ranks.size() && parts.size() < MostParts) {
        std::size_t last = first;
        while (last + 1 < ranks.size() && numberAt(last + 1) - 1 == numberAt(last))
            ++last;
        parts.push_back(std::to_string(numberAt(first)) + (last > first ? "–" + std::to_string(numberAt(last)) : ""));
        first = last + 1;
    }
    return concat(ranks.size() == 1 ? "rank " : "ranks ", join(parts, ", "),
                  first < ranks.size() ? concat(", … (", withCommas(ranks.size()), " in all)") : "");
}

std::string collectiveText(const Collective& collective)
{
    return concat(collective.kind, collective.option.empty() ? "" : concat("(", elided(collective.option, 20), ")"),
                  collective.type.empty() ? "" : " of ", elided(collective.type, 80));
}

const Frame* sourceAt(const Document& document, Place place)
{
    const Frame* own = modelFrame(document.graphs[place.graph], place.node);
    return own ? own : document.graphs[place.graph].source(place.node);
}

std::string whereText(const Document& document, Place place)
{
    const Graph& graph = document.graphs[place.graph];
    std::vector<std::string> parts;
    if (const Frame* source = sourceAt(document, place))
        parts.push_back(source->shortPlace());
    if (const Frame* near = modelFrame(graph, place.node) ? nullptr : closestModelFrame(graph, place.node))
        parts.push_back("near " + near->shortPlace());
    return parts.empty() ? "" : concat(" (", join(parts, ", "), ")");
}

std::string classesText(const Document& document, const Schedule& schedule, const std::vector<RankClass>& classes)
{
    constexpr std::size_t MostShown = 4;
    const std::string largest = ranksText(schedule, classes.front().ranks);
    const bool agree = classes.front().ranks.size() > 1;
    std::vector<std::string> parts;
    if (agree)
        parts.push_back(largest + " agree");
    for (std::size_t index = 1; index < std::min(classes.size(), MostShown); ++index) {
        const RankClass& each = classes[index];
        const std::string ranks = ranksText(schedule, each.ranks);
        const std::string_view s = each.ranks.size() == 1 ? "s" : "";
        if (const std::optional<Place> place = each.differsAt) {
            parts.push_back(concat(ranks, " differ", s, agree ? "" : " from " + largest, " at ",
                                   elided(document.graphs[place->graph].name(place->node), 60),
                                   whereText(document, *place)));
        } else {
            parts.push_back(concat(ranks, " run", s, " less", agree ? "" : " than " + largest));
        }
    }
    if (classes.size() > MostShown)
        parts.push_back(concat("there are ", withCommas(classes.size()), " classes in all"));
    return join(parts, "; ");
}

} // namespace fxlens::ranks
