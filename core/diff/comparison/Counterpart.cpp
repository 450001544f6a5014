#include "core/diff/comparison/Counterpart.h"

#include "core/base/Error.h"

#include <algorithm>

namespace fxlens {
namespace {

bool playsSameRole(const GraphInfo& a, const GraphInfo& b)
{
    return a.name == b.name && a.stage == b.stage && a.compileId == b.compileId &&
           a.parent.has_value() == b.parent.has_value();
}

Rows<Id<Graph>, std::size_t> childrenOf(const Document& document)
{
    std::vector<std::pair<Id<Graph>, std::size_t>> children;
    for (std::size_t index = 0; index < document.graphs.size(); ++index) {
        if (const auto parent = document.graphs[index].info.parent)
            children.emplace_back(*parent, index);
    }
    return {document.graphs.size(), children};
}

} // namespace

std::size_t counterpartOf(const Document& document, std::size_t index, const Document& other,
                          std::optional<std::int64_t> rank)
{
    const GraphInfo& wanted = document.graphs[index].info;
    const std::optional<std::int64_t> wantedRank = rank ? rank : wanted.rank;
    const bool hasRank = std::any_of(other.graphs.begin(), other.graphs.end(),
                                     [&](const Graph& graph) { return graph.info.rank == wantedRank; });
    if (rank && !hasRank)
        throw Error(concat("no graph is on rank ", std::to_string(*rank), "; `fxlens info` lists the graphs"));

    // A log may hold several graphs that only their order tells apart.
    auto earlier = std::count_if(
        document.graphs.begin(), document.graphs.begin() + static_cast<std::ptrdiff_t>(index),
        [&](const Graph& graph) { return graph.info.rank == wanted.rank && playsSameRole(graph.info, wanted); });
    std::optional<std::size_t> largest;
    for (std::size_t at = 0; at < other.graphs.size(); ++at) {
        const Graph& graph = other.graphs[at];
        if (hasRank && graph.info.rank != wantedRank)
            continue;
        if (playsSameRole(graph.info, wanted) && earlier-- == 0)
            return at;
        if (!largest || (!graph.info.parent && graph.nodeCount() > other.graphs[*largest].nodeCount()))
            largest = at;
    }
    return largest.value_or(0);
}

std::vector<std::array<std::size_t, 2>> withNestedGraphs(const Document& a, const Document& b,
                                                         std::array<std::size_t, 2> outermost)
{
    const auto childrenInA = childrenOf(a);
    const auto childrenInB = childrenOf(b);
    std::vector<std::array<std::size_t, 2>> pairs{outermost};
    for (std::size_t at = 0; at < pairs.size(); ++at) {
        const auto inA = childrenInA[Id<Graph>(pairs[at][0])];
        const auto inB = childrenInB[Id<Graph>(pairs[at][1])];
        if (inA.size() == inB.size()) { // their names are numbered too, so these count only if places cannot
            for (std::size_t child = 0; child < inA.size(); ++child)
                pairs.push_back({inA[child], inB[child]});
            continue;
        }
        std::map<std::string_view, std::size_t> byName;
        for (const std::size_t child : inA)
            byName.emplace(a.graphs[child].info.name, child);
        for (const std::size_t child : inB) {
            if (const auto same = byName.extract(b.graphs[child].info.name))
                pairs.push_back({same.mapped(), child});
        }
    }
    std::sort(pairs.begin(), pairs.end());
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
