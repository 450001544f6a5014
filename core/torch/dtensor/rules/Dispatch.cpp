#include "core/torch/dtensor/rules/Call.h"

#include "core/base/Text.h"
#include "core/torch/dtensor/planner/Costs.h"
#include "core/torch/dtensor/planner/Nesting.h"

#include <algorithm>

namespace fxlens::dtensor {
namespace {

using Kind = Argument::Kind;

constexpr std::size_t MaxTensorDims = 64;
constexpr std::int64_t MaxResults = 100'000;

// Recurses over the nesting of brackets, which readers bound.
std::size_t countNodes(const Graph& graph, Argument argument)
{
    std::size_t count = argument.is(Kind::Node) ? 1 : 0;
    for (const Argument item : graph.items(argument))
        count += countNodes(graph, item);
    return count;
}

bool isNamed(std::string_view names, std::string_view name)
{
    consume(names, "*");
    const std::size_t bar = names.find('|');
    return names.substr(0, bar) == name || (bar != std::string_view::npos && names.substr(bar + 1) == name) ||
           (names == "self" && name == "input") || (names == "dim" && name == "axis");
}

} // namespace

Call::Call(const Graph& graph, NodeId node, const Mesh& mesh, const DescribeOperand& describe, Name parameters)
    : Trace{mesh}
    , m_graph(graph)
    , m_node(node)
    , m_describe(describe)
{
    std::size_t operand = 0;
    const std::vector<Item> args = numbered(graph.args(node), operand);
    auto next = args.begin();
    for (const std::string_view names : split(parameters, ' ')) {
        Binding& binding = m_bindings.emplace_back(Binding{names});
        if (names.starts_with('*') && args.end() - next > 1 && !next->is(Kind::List))
            binding.rest.assign(next, args.end());
        if (next != args.end()) {
            binding.item = *next;
            next = binding.rest.empty() ? next + 1 : args.end();
        }
    }
    for (; next != args.end(); ++next)
        m_bindings.push_back({"", *next});

    const std::vector<Item> kwargs = numbered(graph.kwargs(node), operand);
    for (std::size_t i = 0; i + 1 < kwargs.size(); i += 2) {
        const std::string_view keyword = graph.string(kwargs[i]);
        // Only the first few are looked through, which keeps a flood of keywords linear.
        const std::size_t index = i < 2 * MaxTensorDims ? indexOf(keyword) : m_bindings.size();
        if (index == m_bindings.size())
            m_bindings.push_back({keyword});
        m_bindings[index].item = kwargs[i + 1];
    }
}

std::vector<Item> Call::numbered(std::span<const Argument> arguments, std::size_t& operand) const
{
    std::vector<Item> items;
    items.reserve(arguments.size());
    for (const Argument argument : arguments) {
        items.push_back({argument, operand});
        operand += countNodes(m_graph, argument);
    }
    return items;
}

std::size_t Call::indexOf(Name parameter) const
{
    const auto matches = [&](const Binding& binding) { return isNamed(binding.names, parameter); };
    return std::ranges::find_if(m_bindings, matches) - m_bindings.begin();
}

Item Call::operator[](Name parameter) const
{
    const std::size_t index = indexOf(parameter);
    return index < m_bindings.size() ? m_bindings[index].item : Item();
}

std::vector<Item> Call::list(Name parameter) const
{
    const std::size_t index = indexOf(parameter);
    if (index == m_bindings.size())
        return {};
    return m_bindings[index].rest.empty() ? items(m_bindings[index].item) : m_bindings[index].rest;
}

std::vector<Item> Call::items(Item item) const
{
    if (item.is(Kind::List))
        return numbered(m_graph.items(item), item.operand);
    return item.is(Kind::None) ? std::vector<Item>() : std::vector{item};
}

bool Call::isTensor(Argument argument) const
{
    return argument.is(Kind::Node) && !m_describe(argument.node(), argument.output()).isScalar;
}

bool Call::isPlaced(Argument argument) const
{
    return argument.is(Kind::Node) && !m_describe(argument.node(), argument.output()).placements.empty();
}

Tensor Call::tensor(Item item) const
{
    if (!isTensor(item))
        giveUp("the call has no tensor where the operator takes one");
    const Operand operand = m_describe(item.node(), item.output());
    if (operand.placements.size() != mesh.dimensions())
        giveUp("the placements of an input are not known");
    if (!operand.shape)
        giveUp("the shape of an input is not known");
    if (operand.shape->size() > MaxTensorDims)
        giveUp("an input has too many dimensions");
    static_cast<void>(product(*operand.shape));

    auto placements = normalized(operand.placements, operand.shape->size());
    if (!placements)
        refuse("an input is sharded on a dimension that it lacks");
    if (mixesPartials(*placements))
        refuse("an input is partial in two different ways");
    // Text does not say where a strided shard came from. One that states no order came from a view.
    if (statesOrder(*placements) && !Nesting::of(mesh, *placements)) {
        for (Placement& placement : *placements)
            placement.origin = placement.isStrided() ? Placement::Origin::View : placement.origin;
    }
    return {Shape(operand.shape->begin(), operand.shape->end()),
            findDtype(operand.dtype),
            std::move(*placements),
            item.operand,
            true,
            operand.contiguous};
}

// Recurses over the nesting of brackets, which readers bound.
void Call::collect(Item item, Tensors& tensors) const
{
    if (isTensor(item))
        tensors.push_back(tensor(item));
    for (const Item inner : numbered(m_graph.items(item), item.operand))
        collect(inner, tensors);
}

Tensors Call::tensors() const
{
    Tensors result;
    for (const Binding& binding : m_bindings)
        collect(binding.item, result);
    if (result.empty())
        giveUp("the call has no tensor where the operator takes one");
    return result;
}

std::optional<std::int64_t> Call::knownInteger(Argument argument) const
{
    if (argument.is(Kind::Integer) || argument.is(Kind::Bool))
        return argument.integer();
    return argument.is(Kind::Node) ? m_describe(argument.node(), argument.output()).integer : std::nullopt;
}

std::int64_t Call::integer(Argument argument, std::optional<std::int64_t> byDefault) const
{
    const auto value = argument.is(Kind::None) ? byDefault : knownInteger(argument);
    if (!value)
        giveUp("the value of an argument is not known");
    return *value;
}

std::int64_t Call::integer(Name parameter, std::optional<std::int64_t> byDefault) const
{
    return integer((*this)[parameter], byDefault);
}

Shape Call::integers(Name parameter) const
{
    Shape values;
    for (const Item item : list(parameter))
        values.push_back(integer(item));
    return values;
}

Shape Call::sizes(Name parameter) const
{
    const std::vector<Item> given = list(parameter);
    if (given.size() > MaxTensorDims)
        giveUp("the result has too many dimensions");
    if (!std::ranges::all_of(given, [&](Item item) { return knownInteger(item).has_value(); })) {
        if (const auto shape = result().shape; shape && shape->size() <= MaxTensorDims)
            return {shape->begin(), shape->end()};
    }
    return integers(parameter);
}

std::vector<int> Call::dims(Name parameter, const Tensor& tensor) const
{
    std::vector<int> result;
    for (const std::int64_t dim : integers(parameter)) {
        if (std::ranges::find(result, tensor.wrap(dim)) != result.end())
            refuse("a dimension is named twice");
        result.push_back(tensor.wrap(dim));
    }
    return result;
}

double Call::real(Name parameter, double byDefault) const
{
    const Item item = (*this)[parameter];
    if (item.is(Kind::None))
        return byDefault;
    if (contains(m_graph.string(item), "inf"))
        return contains(m_graph.string(item), "-") ? -Infinite : Infinite;
    return item.is(Kind::Real) ? item.real() : static_cast<double>(integer(item));
}

const Dtype* Call::dtype() const
{
    const auto found = std::ranges::find_if(m_bindings, [](const Binding& at) { return at.item.is(Kind::Dtype); });
    return found == m_bindings.end() ? nullptr : findDtype(m_graph.string(found->item));
}

void Call::returns(Tensor tensor)
{
    if (const auto shape = result().shape; shape && !std::ranges::equal(*shape, tensor.shape))
        giveUp("the file gives the result another shape than the arguments do");
    outcome.outputs = {std::move(tensor.placements)};
}

void Call::returns(std::vector<Placements> results)
{
    outcome.returnsTuple = results.size() > 1;
    outcome.outputs = std::move(results);
}

void Call::returnsList(const Placements& placements, std::int64_t count)
{
    if (count > MaxResults)
        giveUp("the operator has too many results");
    outcome.returnsTuple = true;
    outcome.outputs.assign(count, placements);
}

void Call::maskResults(Name parameter)
{
    const Shape wanted = integers(parameter);
    for (std::size_t i = 0; i < std::min(wanted.size(), outcome.outputs.size()); ++i) {
        if (wanted[i] == 0)
            outcome.outputs[i].clear();
    }
}

} // namespace fxlens::dtensor
