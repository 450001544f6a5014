#include "core/io/dot/GraphAsDot.h"

#include "core/base/DotWriter.h"
#include "core/base/Text.h"
#include "core/graph/Limits.h"

#include <algorithm>

namespace fxlens {
namespace {

std::string annotationOf(const Value& value)
{
    if (!value.shape)
        return value.sym.empty() ? "" : value.typeText();
    const std::string tensor = concat(value.typeText(), value.stride ? extentsText(*value.stride) : "", value.device);
    if (!value.layout.empty())
        return concat(value.layout, "(", tensor, ")");
    return value.placements.empty() ? tensor : concat("DTensor(", tensor, ", ", join(value.placements, ""), ")");
}

void writeNode(const Graph& graph, NodeId node, DotWriter& dot)
{
    std::string label(graph.name(node));
    if (graph.target(node) != graph.name(node))
        label += concat("\n", graph.target(node));
    const Value* output = graph.output(node);
    if (output)
        label += concat("\n", output->typeText());
    const std::string name = dotQuoted(graph.name(node));
    dot.node(name, {{"label", dotQuoted(label)},
                    {"fx_name", name},
                    {"fx_op", std::string(opName(graph.op(node)))},
                    {"fx_target", dotQuoted(graph.target(node))},
                    {"fx_output", output ? dotQuoted(annotationOf(*output)) : ""}});
}

/// Names each node again inside its clusters, so that the nodes themselves stay in file order.
void writeClusters(const Graph& graph, DotWriter& dot)
{
    std::map<std::vector<std::string_view>, std::vector<NodeId>> members;
    for (const NodeId node : graph.nodes()) {
        if (graph.module(node).empty())
            continue;
        std::vector<std::string_view> path = split(graph.module(node), '.');
        path.resize(std::min(path.size(), limits::Nesting - 1));
        members[path].push_back(node);
    }

    std::vector<std::string_view> open;
    std::size_t clusters = 0;
    for (const auto& [path, nodes] : members) {
        open.erase(std::mismatch(open.begin(), open.end(), path.begin(), path.end()).first, open.end());
        dot.closeClusters(open.size());
        for (; open.size() < path.size(); open.push_back(path[open.size()]))
            dot.openCluster(std::to_string(clusters++), {{"label", dotQuoted(path[open.size()])}});
        for (const NodeId node : nodes)
            dot.member(dotQuoted(graph.name(node)));
    }
    dot.closeClusters(0);
}

} // namespace

std::string writeDot(const Graph& graph)
{
    DotWriter dot(graph.info.directed, dotQuoted(graph.info.name));
    dot.node("node", {{"shape", "box"}, {"style", "rounded"}});
    for (const NodeId node : graph.nodes())
        writeNode(graph, node, dot);
    writeClusters(graph, dot);
    for (const NodeId node : graph.nodes()) {
        const std::string user = dotQuoted(graph.name(node));
        for (const NodeId input : graph.inputs(node))
            dot.edge(dotQuoted(graph.name(input)), user);
        for (const NodeId needed : graph.dependencies(node))
            dot.edge(dotQuoted(graph.name(needed)), user, {{"style", "dashed"}, {"fx_dependency", "true"}});
    }
    return dot.finish();
}

} // namespace fxlens
