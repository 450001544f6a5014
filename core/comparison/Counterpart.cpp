#include "core/comparison/Counterpart.h"

#include "core/base/Error.h"
#include "core/graph/Nested.h"

#include <algorithm>
#include <map>

namespace fxlens {
namespace {

bool playsSameRole(const GraphInfo& a, const GraphInfo& b)
{
    return a.name == b.name && a.stage == b.stage && a.compileId == b.compileId &&
           a.parent.has_value() == b.parent.has_value();
}

enum Level : std::uint8_t { Dynamo, Aot, PostGrad, LevelCount };
/// The graphs of one compilation, by level and then by direction: forward and backward.
using Compilation = std::array<std::array<std::vector<std::size_t>, 2>, LevelCount>;

/// Those of the rank and run of one graph, in order of their first graphs.
std::vector<std::pair<std::string_view, Compilation>> compilationsOf(const Document& document, const GraphInfo& beside)
{
    std::vector<std::pair<std::string_view, Compilation>> all;
    std::map<std::string_view, std::size_t> places;
    for (std::size_t index = 0; index < document.graphs.size(); ++index) {
        const Graph& graph = document.graphs[index];
        const std::string& stage = graph.info.stage;
        const Level level = stage == "dynamo" ? Dynamo : stage == "post-grad" ? PostGrad : Aot;
        if (graph.info.parent || graph.info.rank != beside.rank || !graph.info.standsIn(beside.runsAgo) ||
            (level == Aot && stage != "forward" && stage != "backward"))
            continue;
        const auto [place, isNew] = places.try_emplace(graph.info.compileId, all.size());
        if (isNew)
            all.emplace_back(graph.info.compileId, Compilation());
        Compilation& compilation = all[place->second].second;
        if (level == Dynamo && !graph.info.compileId.empty()) // a later attempt stands for the earlier ones
            compilation = {};
        const bool isBackward = level == PostGrad
                                    ? contains(graph.info.name, "backward") || graph.find("tangents_1").valid()
                                    : stage == "backward";
        std::vector<std::size_t>& peers = compilation[level][isBackward ? 1 : 0];
        if (level != PostGrad || peers.empty() ||
            document.graphs[peers[0]].info.name == graph.info.name) // not another print
            peers.push_back(index);
    }
    return all;
}

void addPairs(const Compilation& a, const Compilation& b, std::vector<GraphPair>& pairs)
{
    const auto has = [](const Compilation& one, std::size_t level) {
        return !one[level][0].empty() || !one[level][1].empty();
    };
    const auto lastOf = [&](const Compilation& one) {
        return has(one, PostGrad) ? PostGrad : has(one, Aot) ? Aot : Dynamo;
    };
    std::array<std::size_t, 2> levels{lastOf(a), lastOf(b)};
    for (const std::size_t level : {Dynamo, Aot, PostGrad}) {
        if (has(a, level) && has(b, level))
            levels = {level, level};
    }
    for (const std::size_t direction : {0U, 1U}) {
        // Inductor compiles a backward graph only when it first runs.
        const bool isUncompiled = levels[0] == PostGrad && levels[1] == PostGrad && has(a, Aot) && has(b, Aot) &&
                                  (a[PostGrad][direction].empty() || b[PostGrad][direction].empty());
        const auto& inA = a[isUncompiled ? std::size_t{Aot} : levels[0]][direction];
        const auto& inB = b[isUncompiled ? std::size_t{Aot} : levels[1]][direction];
        for (std::size_t at = 0; at < std::max(inA.size(), inB.size()); ++at)
            pairs.push_back({at < inA.size() ? std::optional(inA[at]) : std::nullopt,
                             at < inB.size() ? std::optional(inB[at]) : std::nullopt});
    }
}

} // namespace

std::size_t counterpartOf(const Document& document, std::size_t index, const Document& other,
                          std::optional<std::int64_t> rank)
{
    const GraphInfo& wanted = document.graphs[index].info;
    const std::optional<std::int64_t> wantedRank = rank ? rank : wanted.rank;
    const std::size_t run = &other == &document ? wanted.runsAgo : 0;
    const bool hasRank = std::any_of(other.graphs.begin(), other.graphs.end(), [&](const Graph& graph) {
        return graph.info.rank == wantedRank && graph.info.standsIn(run);
    });
    if (rank && !hasRank)
        throw Error(concat("no graph is on rank ", std::to_string(*rank), "; `fxlens info` lists the graphs"));

    // A log may hold several graphs that only their order tells apart.
    auto earlier = std::count_if(document.graphs.begin(), document.graphs.begin() + static_cast<std::ptrdiff_t>(index),
                                 [&](const Graph& graph) {
                                     return graph.info.rank == wanted.rank && graph.info.standsIn(wanted.runsAgo) &&
                                            playsSameRole(graph.info, wanted);
                                 });
    std::optional<std::size_t> largest;
    for (std::size_t at = 0; at < other.graphs.size(); ++at) {
        const Graph& graph = other.graphs[at];
        if ((hasRank && graph.info.rank != wantedRank) || !graph.info.standsIn(run))
            continue;
        if (playsSameRole(graph.info, wanted) && earlier-- == 0)
            return at;
        if (!largest || (!graph.info.parent && graph.nodeCount() > other.graphs[*largest].nodeCount()))
            largest = at;
    }
    return largest.value_or(0);
}

std::vector<GraphPair> graphsThatRun(const Document& a, const Document& b, std::array<std::size_t, 2> anyOf)
{
    const auto inA = compilationsOf(a, a.graphs[anyOf[0]].info);
    const auto inB = compilationsOf(b, b.graphs[anyOf[1]].info);
    std::vector<GraphPair> pairs;
    if (inA.empty() || inB.empty())
        return pairs;
    // Ids count from the start of a process, so they matter only if places cannot.
    std::map<std::string_view, const Compilation*> left;
    for (const auto& [id, compilation] : inB)
        left.emplace(id, &compilation);
    const Compilation none;
    for (std::size_t at = 0; at < inA.size(); ++at) {
        const auto same = left.extract(inA.size() == inB.size() ? inB[at].first : inA[at].first);
        addPairs(inA[at].second, same ? *same.mapped() : none, pairs);
    }
    for (const auto& [id, compilation] : left)
        addPairs(none, *compilation, pairs);
    return pairs;
}

std::vector<GraphPair> withNestedGraphs(const Document& a, const Document& b, std::span<const GraphPair> outermost)
{
    std::vector<GraphPair> pairs;
    std::vector<GraphPair> waiting(outermost.rbegin(), outermost.rend());
    while (!waiting.empty()) {
        const auto [first, second] = pairs.emplace_back(waiting.back());
        waiting.pop_back();
        const auto inA = first ? childrenOf(a, *first) : std::vector<std::size_t>();
        const auto inB = second ? childrenOf(b, *second) : std::vector<std::size_t>();
        std::multimap<std::string_view, std::size_t> left;
        for (const std::size_t child : inB)
            left.emplace(b.graphs[child].info.name, child);
        // Their names are numbered too, so places count unless the names are the same, or the counts differ.
        const bool byPlace = inA.size() == inB.size() && !std::ranges::all_of(inA, [&](std::size_t child) {
                                 return left.count(a.graphs[child].info.name) == 1;
                             });
        std::vector<GraphPair> children;
        for (std::size_t at = 0; at < inA.size(); ++at) {
            const auto same = left.extract(byPlace ? b.graphs[inB[at]].info.name : a.graphs[inA[at]].info.name);
            children.push_back({inA[at], byPlace ? inB[at] : same ? std::optional(same.mapped()) : std::nullopt});
        }
        for (const auto& [name, child] : left)
            children.push_back({std::nullopt, child});
        waiting.insert(waiting.end(), children.rbegin(), children.rend());
    }
    return pairs;
}

std::array<std::string, 2> namesApart(const GraphInfo& a, const GraphInfo& b)
{
    const bool sameTitle = graphTitle(a) == graphTitle(b);
    if (a.file == b.file || (a.rank && b.rank && a.rank != b.rank))
        return {graphTitle(a), graphTitle(b)};
    const bool sameFileName = afterLast(a.file, '/') == afterLast(b.file, '/');
    const auto nameOf = [&](const GraphInfo& info) {
        return concat(sameFileName ? info.file : afterLast(info.file, '/'),
                      sameTitle || info.stage.empty() ? "" : " · " + graphTitle(info));
    };
    return {nameOf(a), nameOf(b)};
}

} // namespace fxlens
