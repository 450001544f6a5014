#include "core/settings/Settings.h"

#include "core/base/Error.h"

#include <algorithm>

namespace fxlens {

std::vector<Edge> addedDependencies(const Settings& settings, const Graph& graph, std::size_t graphIndex)
{
    std::vector<Edge> edges;
    for (const Dependency& dependency : settings.dependencies) {
        const Edge edge{graph.find(dependency.needed), graph.find(dependency.node)};
        if (dependency.graph.value_or(graphIndex) == graphIndex && edge.from.valid() && edge.to.valid())
            edges.push_back(edge);
    }
    return edges;
}

Dependency parseDependency(std::string_view text, const Document& document, std::optional<std::size_t> graph)
{
    const auto graphs = graph ? std::span(document.graphs).subspan(*graph, 1) : std::span(document.graphs);
    const auto inOneGraph = [&](std::string_view first, std::string_view second) {
        return std::any_of(graphs.begin(), graphs.end(),
                           [&](const Graph& one) { return one.find(first).valid() && one.find(second).valid(); });
    };
    std::string cause = "it must be NODE:NEEDED";
    for (std::size_t colon = text.find(':'); colon != text.npos; colon = text.find(':', colon + 1)) {
        const std::string_view node = text.substr(0, colon);
        const std::string_view needed = text.substr(colon + 1);
        if (inOneGraph(node, needed))
            return {std::string(node), std::string(needed), graph};
        const std::string_view suspect = inOneGraph(node, node) ? needed : node;
        cause = inOneGraph(suspect, suspect) ? "the two nodes are in different graphs"
                                             : concat("no node is called '", suspect, "'");
    }
    throw Error(concat("--dep ", text, ": ", cause));
}

} // namespace fxlens
