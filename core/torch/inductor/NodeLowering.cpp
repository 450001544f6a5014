#include "core/torch/inductor/Lowering.h"

#include <algorithm>

namespace fxlens::inductor {

using Kind = Argument::Kind;

std::size_t wrapped(std::int64_t dimension, std::size_t rank)
{
    const auto count = std::max<std::int64_t>(static_cast<std::int64_t>(rank), 1);
    return static_cast<std::size_t>(
        std::clamp<std::int64_t>(dimension < 0 ? dimension + count : dimension, 0, count - 1));
}

NodeLowering::NodeLowering(Lowering& lowering, NodeId node)
    : Call(lowering.m_graph, node, lowering.m_operators[node])
    , program(lowering.program)
    , config(lowering.m_options.config)
    , rule(lowering.rule(node))
    , operands(lowering.m_operands)
    , m_lowering(lowering)
{
}

Sizes NodeLowering::numbers(Name name) const
{
    Sizes result;
    for (const Argument item : items(name)) {
        if (item.is(Kind::Integer))
            result.push_back(item.integer());
    }
    return result;
}

std::size_t NodeLowering::dimension(Name name, std::int64_t otherwise) const
{
    return wrapped(integer(name).value_or(otherwise), inputShape().rank());
}

Tensor NodeLowering::tensor(Argument argument) const
{
    const auto tensors = argument.node().valid() ? m_lowering.results(argument.node()) : std::span<const Tensor>();
    return argument.output() < tensors.size() ? tensors[argument.output()] : Tensor();
}

std::size_t NodeLowering::resultCount() const
{
    return m_lowering.m_results.size();
}

IndexId NodeLowering::shape(std::size_t result, IndexId otherwise) const
{
    if (result < resultCount() && m_lowering.m_results[result]->shape.valid())
        return m_lowering.m_results[result]->shape;
    if (otherwise.valid())
        return otherwise;
    if (operands.empty())
        return program.indices.shape({});
    const auto size = [&](const Tensor& operand) { return program.shapeOf(operand).count; };
    return program.shapeOf(*std::ranges::max_element(operands, {}, size)).shape;
}

Element NodeLowering::element(std::size_t result) const
{
    const auto& entry = result < resultCount() ? *m_lowering.m_results[result] : m_lowering.m_undescribed;
    Element element = entry.element;
    if (!entry.hasDevice && !element.onGpu)
        element.onGpu = std::ranges::any_of(operands, [&](const Tensor& operand) { return program.onGpu(operand); });
    return element;
}

bool NodeLowering::convolvesChannelsLast() const
{
    return !m_lowering.m_prefersChannelsLast.empty();
}

std::int64_t NodeLowering::scalarCount() const
{
    return m_lowering.m_scalarCount;
}

bool NodeLowering::hasOnlyPointwiseUsers() const
{
    return std::ranges::all_of(graph.users(node), [&](NodeId user) {
        const Way way = m_lowering.rule(user).way;
        return way < Way::Same || way == Way::Cat;
    });
}

} // namespace fxlens::inductor
