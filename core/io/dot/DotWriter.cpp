#include "core/io/dot/DotWriter.h"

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

std::string nodeStatement(const Graph& graph, NodeId node)
{
    std::string label(graph.name(node));
    if (graph.target(node) != graph.name(node))
        label += concat("\n", graph.target(node));
    const Value* output = graph.output(node);
    if (output)
        label += concat("\n", output->typeText());
    return concat("  ", dotQuoted(graph.name(node)), " [label=", dotQuoted(label),
                  ", fx_name=", dotQuoted(graph.name(node)), ", fx_op=", opName(graph.op(node)),
                  ", fx_target=", dotQuoted(graph.target(node)),
                  output ? ", fx_output=" + dotQuoted(annotationOf(*output)) : "", "];\n");
}

/// Names each node again inside its clusters, so that the nodes themselves stay in file order.
std::string clusterStatements(const Graph& graph)
{
    std::map<std::vector<std::string_view>, std::vector<NodeId>> members;
    for (const NodeId node : graph.nodes()) {
        if (graph.module(node).empty())
            continue;
        std::vector<std::string_view> path = split(graph.module(node), '.');
        path.resize(std::min(path.size(), limits::Nesting - 1));
        members[path].push_back(node);
    }

    std::string text;
    std::vector<std::string_view> open;
    std::size_t clusters = 0;
    for (const auto& [path, nodes] : members) {
        const auto shared = std::mismatch(open.begin(), open.end(), path.begin(), path.end()).first - open.begin();
        for (; std::ssize(open) > shared; open.pop_back())
            text += "  }\n";
        for (; open.size() < path.size(); open.push_back(path[open.size()]))
            text += concat("  subgraph cluster_", std::to_string(clusters++), " { label=", dotQuoted(path[open.size()]),
                           ";\n");
        for (const NodeId node : nodes)
            text += concat("    ", dotQuoted(graph.name(node)), ";\n");
    }
    for (; !open.empty(); open.pop_back())
        text += "  }\n";
    return text;
}

} // namespace

std::string dotQuoted(std::string_view text)
{
    // Graphviz 2.42 refuses a string of more than 16 KiB, but joins pieces at a plus sign.
    constexpr std::size_t PieceBytes = 8000;
    std::string quoted = "\"";
    std::size_t pieceStart = 0;
    for (const std::string_view line : split(text, '\n')) {
        if (line.data() != text.data())
            quoted += "\\n";
        for (const char c : printable(line)) {
            if (quoted.size() - pieceStart > PieceBytes && (c & 0xC0) != 0x80) {
                quoted += "\" + \"";
                pieceStart = quoted.size();
            }
            if (c == '"' || c == '\\')
                quoted += '\\';
            quoted += c;
            if (c == '&')
                quoted += "amp;";
        }
    }
    return quoted + '"';
}

std::string dotUnquoted(std::string_view value)
{
    std::string text;
    while (!value.empty()) {
        if (consume(value, "\\n")) {
            text += '\n';
        } else if (consume(value, "&amp;")) {
            text += '&';
        } else {
            text += value[0];
            value.remove_prefix(value.starts_with("\\\\") ? 2 : 1);
        }
    }
    return text;
}

std::string writeDot(const Graph& graph)
{
    const std::string_view arrow = graph.info.directed ? " -> " : " -- ";
    std::string text = concat(graph.info.directed ? "digraph " : "graph ", dotQuoted(graph.info.name),
                              " {\n  node [shape=box, style=rounded];\n");
    for (const NodeId node : graph.nodes())
        text += nodeStatement(graph, node);
    text += clusterStatements(graph);
    for (const NodeId node : graph.nodes()) {
        const std::string user = dotQuoted(graph.name(node));
        for (const NodeId input : graph.inputs(node))
            text += concat("  ", dotQuoted(graph.name(input)), arrow, user, ";\n");
        for (const NodeId needed : graph.dependencies(node))
            text += concat("  ", dotQuoted(graph.name(needed)), arrow, user, " [style=dashed, fx_dependency=true];\n");
    }
    return text + "}\n";
}

} // namespace fxlens
