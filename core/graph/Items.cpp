#include "core/graph/Items.h"

#include "core/graph/Limits.h"

namespace fxlens {

Pick pickOf(const Graph& graph, NodeId node, const Operator& op)
{
    const auto args = graph.args(node);
    const bool picks = args.size() == 2 && args[1].is(Argument::Kind::Integer) && args[0].node().valid() &&
                       op.name == std::string_view("getitem");
    return picks ? Pick{args[0].node(), args[1].integer()} : Pick();
}

std::map<std::uint32_t, NodeId> pickersOf(const Graph& graph, const Operators& operators, NodeId whole)
{
    std::map<std::uint32_t, NodeId> pickers;
    for (const NodeId user : graph.users(whole)) {
        const std::int64_t index = pickOf(graph, user, operators[user]).index;
        if (index < 0 || index >= std::int64_t{limits::Items})
            continue;
        NodeId& picker = pickers[static_cast<std::uint32_t>(index)];
        if (!picker.valid() || !graph.output(picker))
            picker = user;
    }
    return pickers;
}

std::vector<ValueId> describedItems(const Graph& graph, const Operators& operators, NodeId whole)
{
    constexpr std::size_t MostUnpicked = 64;
    std::vector<ValueId> items;
    for (const auto& [position, picker] : pickersOf(graph, operators, whole)) {
        if (graph.output(picker) && position <= graph.users(whole).size() + MostUnpicked) {
            items.resize(position);
            items.push_back(graph.outputs(picker).front());
        }
    }
    return items;
}

} // namespace fxlens
