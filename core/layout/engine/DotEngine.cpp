#include "core/layout/engine/DotEngine.h"

#include "core/layout/engine/graphviz/ChildProcess.h"
#include "core/layout/engine/graphviz/DotText.h"
#include "core/layout/engine/layered/Phases.h"

namespace fxlens {
namespace {

/// `dot` cannot be told which link of a cycle to draw upward, so it is given those links reversed.
Column<LinkId, bool> findBackLinks(const Diagram& diagram)
{
    layered::FlatGraph graph;
    graph.vertices.resize(diagram.boxes.size());
    for (const Diagram::Link& link : diagram.links) {
        graph.arcs.add({.from = layered::VertexId(link.from.index),
                        .to = layered::VertexId(link.to.index),
                        .preferBack = link.preferBack});
    }
    const auto back = layered::findBackArcs(graph);
    return {back.begin(), back.end()};
}

} // namespace

Drawing layOutWithDot(const Diagram& diagram, const std::stop_token& stop)
{
    if (diagram.boxes.empty())
        return {};
    const Column<LinkId, bool> reversed = findBackLinks(diagram);
    return dot::readDrawing(runFilter({"dot", "-Tdot"}, dot::describe(diagram, reversed), stop), diagram, reversed);
}

} // namespace fxlens
