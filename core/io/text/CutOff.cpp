#include "core/io/text/CutOff.h"

#include "core/base/Text.h"
#include "core/graph/Limits.h"

namespace fxlens {

Notice cutOffNotice(GraphBuilder& builder, std::size_t line)
{
    builder.info().partial = true;
    return {.code = "cut-off",
            .message = concat("the text of graph '", builder.graph().info.name, "' is cut off here; read ",
                              counted(builder.graph().nodeCount(), "whole node")),
            .line = line};
}

Notice cutOffAtStartNotice(std::size_t line)
{
    return {.code = "cut-off", .message = "the text of a graph is cut off here, before its first node", .line = line};
}

void addStrayLine(std::vector<Notice>& notices, std::size_t line)
{
    limits::require(notices.size(), limits::Graphs, "stray lines in one graph", line);
    notices.push_back(
        {.code = "stray-line", .message = "this line is inside a graph but not part of it; skipped", .line = line});
}

bool mayBeCutName(const Graph& graph, Argument result)
{
    if (!result.is(Argument::Kind::Node))
        return result.is(Argument::Kind::Name);
    for (const NodeId later : IdRange<NodeId>{result.node().index + std::size_t{1}, graph.nodeCount()}) {
        if (graph.name(later).starts_with(graph.name(result.node())))
            return true;
    }
    return false;
}

} // namespace fxlens
