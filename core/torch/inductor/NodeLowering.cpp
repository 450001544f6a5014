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

Call::Call(Lowering& lowering, NodeId node)
    : program(lowering.program)
    , config(lowering.m_options.config)
    , graph(lowering.m_graph)
    , node(node)
    , op(lowering.m_operators[node])
    , rule(lowering.rule(node))
    , operands(lowering.m_operands)
    , m_lowering(lowering)
{
}

Argument Call::resolved(Argument argument) const
{
    const NodeId source = argument.node();
    return source.valid() && m_lowering.m_operators[source].name == "constant" && m_lowering.results(source).empty()
               ? graph.argument(source, "value", 0)
               : argument;
}

Argument Call::argument(std::string_view keyword, std::size_t position) const
{
    return resolved(graph.argument(node, keyword, position));
}

std::optional<std::int64_t> Call::integer(std::string_view keyword, std::size_t position) const
{
    const Argument value = argument(keyword, position);
    return value.is(Kind::Integer) ? std::optional(value.integer()) : std::nullopt;
}

bool Call::flag(std::string_view keyword, std::size_t position, bool otherwise) const
{
    const Argument value = argument(keyword, position);
    return value.is(Kind::Bool) || value.is(Kind::Integer) ? value.boolean() : otherwise;
}

std::vector<Argument> Call::list(std::string_view keyword, std::size_t position) const
{
    const Argument value = argument(keyword, position);
    if (value.is(Kind::None))
        return {};
    const bool packed = value.node().valid() && m_lowering.rule(value.node()).way == Way::Pack;
    if (!packed && !value.is(Kind::List))
        return {value};
    std::vector<Argument> items;
    const auto all = packed ? graph.args(value.node()) : graph.items(value);
    for (const Argument item : all.first(std::min(all.size(), packed ? 2 * MaximumRank : SIZE_MAX)))
        items.push_back(resolved(item));
    return items;
}

Sizes Call::integers(std::string_view keyword, std::size_t position) const
{
    Sizes numbers;
    for (const Argument item : list(keyword, position)) {
        if (item.is(Kind::Integer))
            numbers.push_back(item.integer());
    }
    return numbers;
}

std::size_t Call::dimension(std::string_view keyword, std::size_t position, std::int64_t otherwise) const
{
    return wrapped(integer(keyword, position).value_or(otherwise), inputShape().rank());
}

Tensor Call::tensor(Argument argument) const
{
    const auto tensors = argument.node().valid() ? m_lowering.results(argument.node()) : std::span<const Tensor>();
    return argument.output() < tensors.size() ? tensors[argument.output()] : Tensor();
}

std::size_t Call::resultCount() const
{
    return m_lowering.m_results.size();
}

IndexId Call::shape(std::size_t result, IndexId otherwise) const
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

Element Call::element(std::size_t result) const
{
    const auto& entry = result < resultCount() ? *m_lowering.m_results[result] : m_lowering.m_undescribed;
    Element element = entry.element;
    if (!entry.hasDevice && !element.onGpu)
        element.onGpu = std::ranges::any_of(operands, [&](const Tensor& operand) { return program.onGpu(operand); });
    return element;
}

bool Call::convolvesChannelsLast() const
{
    return !m_lowering.m_prefersChannelsLast.empty();
}

std::int64_t Call::scalarCount() const
{
    return m_lowering.m_scalarCount;
}

bool Call::hasOnlyPointwiseUsers() const
{
    return std::ranges::all_of(graph.users(node), [&](NodeId user) {
        const Way way = m_lowering.rule(user).way;
        return way < Way::Same || way == Way::Cat;
    });
}

} // namespace fxlens::inductor
