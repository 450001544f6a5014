#include "core/graph/Order.h"

namespace fxlens {

std::vector<NodeId> producersFirst(const Graph& graph, Follow follow)
{
    std::vector<NodeId> order;
    Column<NodeId, bool> seen(graph.nodeCount(), false);
    std::vector<std::pair<NodeId, std::size_t>> stack;
    const auto visit = [&](NodeId node) {
        if (!seen[node])
            stack.emplace_back(node, 0);
        seen[node] = true;
    };
    for (const NodeId root : graph.nodes()) {
        for (visit(root); !stack.empty();) {
            const NodeId node = stack.back().first;
            const std::size_t next = stack.back().second++;
            const auto inputs = graph.inputs(node);
            if (next < inputs.size() + (follow == Follow::Inputs ? 0 : graph.dependencies(node).size())) {
                visit(next < inputs.size() ? inputs[next] : graph.dependencies(node)[next - inputs.size()]);
            } else {
                order.push_back(node);
                stack.pop_back();
            }
        }
    }
    return order;
}

} // namespace fxlens
