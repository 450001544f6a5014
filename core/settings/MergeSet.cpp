#include "core/settings/MergeSet.h"

#include "core/base/Error.h"

#include <algorithm>
#include <set>

namespace fxlens {
namespace {

std::ptrdiff_t countIn(const Graph& graph, const std::vector<std::string>& names)
{
    return std::ranges::count_if(names, [&](const std::string& name) { return graph.find(name).valid(); });
}

} // namespace

std::vector<NodeId> mergedNodes(const Settings& settings, const Document& document, std::size_t graph)
{
    std::vector<NodeId> nodes;
    for (const std::string& name : settings.merge) {
        if (const NodeId node = document.graphs[graph].find(name); node.valid())
            nodes.push_back(node);
    }
    const auto hasMore = [&](const Graph& other) { return countIn(other, settings.merge) > std::ssize(nodes); };
    if (nodes.empty() || (nodes.size() < settings.merge.size() && std::ranges::any_of(document.graphs, hasMore)))
        return {};
    std::ranges::sort(nodes);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    return nodes;
}

std::vector<std::string> staleMergeNames(const Settings& settings, const Document& document)
{
    std::vector<std::string> names = settings.merge;
    const auto best =
        std::ranges::max_element(document.graphs, {}, [&](const Graph& graph) { return countIn(graph, names); });
    if (best != document.graphs.end())
        std::erase_if(names, [&](const std::string& name) { return best->find(name).valid(); });
    return names;
}

std::vector<std::string> parseMerge(const std::vector<std::string>& lists, const Document& document,
                                    std::optional<std::size_t> graph)
{
    const auto graphs = graph ? std::span(document.graphs).subspan(*graph, 1) : std::span(document.graphs);
    const auto isNode = [&](std::string_view name) {
        return std::ranges::any_of(graphs, [&](const Graph& one) { return one.find(name).valid(); });
    };
    std::vector<std::string> names;
    std::set<std::string_view> seen;
    for (const std::string_view list : lists) {
        for (std::string_view name : isNode(list) ? std::vector{list} : split(list, ',')) {
            if (!isNode(name))
                name = trimmed(name);
            if (!isNode(name))
                throw Error(concat("--merge ", elided(list, 80), ": no node is called '", name, "'"));
            if (seen.insert(name).second)
                names.emplace_back(name);
        }
    }
    if (std::ranges::none_of(graphs, [&](const Graph& one) { return countIn(one, names) == std::ssize(names); }))
        throw Error("--merge: the nodes are in different graphs");
    return names;
}

} // namespace fxlens
