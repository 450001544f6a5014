#include "core/lenses/fusion/Costs.h"

#include "core/lenses/memory/Model.h"

namespace fxlens::fusion {

Costs::Costs(const LensInput& input)
    : m_graph(input.graph())
    , m_nodeBytes(m_graph.nodeCount())
    , m_valueBytes(m_graph.values().size())
{
    const NodeFacts& facts = NodeFacts::of(input.cache);
    const auto model = memory::modelOf(input);
    // The memory lens tells which views copy and which conversions do not, where it has the shapes.
    for (const NodeId node : m_graph.nodes()) {
        const bool moves = model && m_graph.output(node) ? !model->accesses[node].empty() : !facts.isFree(node);
        m_launches.add(facts.isOperation(node) && moves && !facts.rule(node).has(Mark::LaunchesNothing));
    }
    if (!model)
        return;
    memory::Sizes sizes = model->sizes;
    std::vector<memory::SizeId> sizeIds;
    for (const Value& value : m_graph.values())
        sizeIds.push_back(sizes.size(&value));
    const memory::TermValues terms = sizes.evaluate(model->symbolValues(input.settings.memory));
    Column<memory::SizeId, std::int64_t> bytes;
    for (const memory::SizeId size : sizes.ids())
        bytes.add(sizes.elementBytes(size, terms));
    for (std::size_t value = 0; value < sizeIds.size(); ++value) {
        if (bytes[sizeIds[value]] >= 0)
            m_valueBytes[value] = static_cast<double>(bytes[sizeIds[value]]);
    }
    for (const NodeId node : m_graph.nodes()) {
        if (!model->accesses[node].empty())
            m_nodeBytes[node] = model->bytesMoved(node, bytes);
    }
}

Kernel Costs::kernelOf(NodeId node) const
{
    return {.nodes = {node}, .bytes = m_nodeBytes[node]};
}

std::optional<double> Costs::bytesOf(const Value* value) const
{
    return value ? m_valueBytes[static_cast<std::size_t>(value - m_graph.values().data())] : std::nullopt;
}

Totals Costs::unfusedTotals() const
{
    Totals totals;
    for (const NodeId node : m_graph.nodes()) {
        if (launches(node))
            totals.addLaunch(m_nodeBytes[node]);
    }
    return totals;
}

} // namespace fxlens::fusion
