#include "core/torch/dtensor/rules/Dispatch.h"

#include "core/base/Text.h"
#include "core/torch/dtensor/planner/Costs.h"
#include "core/torch/dtensor/planner/Nesting.h"

#include <algorithm>
#include <utility>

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

} // namespace

Dispatch::Dispatch(const Call& call, const Mesh& mesh, const DescribeOperand& describe)
    : Trace{mesh}
    , m_call(call)
    , m_describe(describe)
{
    std::size_t operand = 0;
    m_items = numbered(call.graph.args(call.node), operand);
    std::ranges::copy(numbered(call.graph.kwargs(call.node), operand), std::back_inserter(m_items));
}

std::vector<Item> Dispatch::numbered(std::span<const Argument> arguments, std::size_t& operand) const
{
    std::vector<Item> items;
    items.reserve(arguments.size());
    for (const Argument argument : arguments) {
        items.push_back({argument, operand});
        operand += countNodes(graph(), argument);
    }
    return items;
}

std::span<const Item> Dispatch::given(Name parameter) const
{
    const auto found = m_call.given(parameter);
    if (found.empty())
        return {};
    const auto args = graph().args(m_call.node);
    const auto own = std::ranges::find(args, found.data(), [](const Argument& each) { return &each; });
    const auto keyed = own == args.end() ? found.data() - graph().kwargs(m_call.node).data() : 0;
    return std::span(m_items).subspan(own - args.begin() + keyed, found.size());
}

Item Dispatch::operator[](Name parameter) const
{
    const auto items = given(parameter);
    return items.empty() ? Item() : items.front();
}

std::vector<Item> Dispatch::list(Name parameter) const
{
    const auto items = given(parameter);
    if (items.size() != 1)
        return {items.begin(), items.end()};
    Item only = items.front();
    if (only.is(Kind::List))
        return numbered(graph().items(only), only.operand);
    return only.is(Kind::None) ? std::vector<Item>() : std::vector{only};
}

bool Dispatch::isTensor(Argument argument) const
{
    return argument.is(Kind::Node) && !m_describe(argument.node(), argument.output()).isScalar;
}

bool Dispatch::isPlaced(Argument argument) const
{
    return argument.is(Kind::Node) && !m_describe(argument.node(), argument.output()).placements.empty();
}

Tensor Dispatch::tensor(Item item) const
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
void Dispatch::collect(Item item, Tensors& tensors) const
{
    if (isTensor(item))
        tensors.push_back(tensor(item));
    for (const Item inner : numbered(graph().items(item), item.operand))
        collect(inner, tensors);
}

Tensors Dispatch::tensors() const
{
    Tensors result;
    std::vector<Item> left = m_items;
    for (const Parameter& parameter : hasSchema() ? m_call.schema()->parameters : std::span<const Parameter>()) {
        for (const Item& item : given(parameter.name))
            collect(std::exchange(left[&item - m_items.data()], {}), result);
    }
    for (const Item item : left)
        collect(item, result);
    if (result.empty())
        giveUp("the call has no tensor where the operator takes one");
    return result;
}

std::optional<std::int64_t> Dispatch::knownInteger(Argument argument) const
{
    if (argument.is(Kind::Integer) || argument.is(Kind::Bool))
        return argument.integer();
    return argument.is(Kind::Node) ? m_describe(argument.node(), argument.output()).integer : std::nullopt;
}

std::int64_t Dispatch::integer(Argument argument, std::optional<std::int64_t> byDefault) const
{
    const auto value = argument.is(Kind::None) ? byDefault : knownInteger(argument);
    if (!value)
        giveUp("the value of an argument is not known");
    return *value;
}

std::int64_t Dispatch::integer(Name parameter, std::optional<std::int64_t> byDefault) const
{
    return integer((*this)[parameter], byDefault);
}

Shape Dispatch::integers(Name parameter) const
{
    Shape values;
    for (const Item item : list(parameter))
        values.push_back(integer(item));
    return values;
}

Shape Dispatch::sizes(Name parameter) const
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

std::vector<int> Dispatch::dims(Name parameter, const Tensor& tensor) const
{
    std::vector<int> result;
    for (const std::int64_t dim : integers(parameter)) {
        if (std::ranges::find(result, tensor.wrap(dim)) != result.end())
            refuse("a dimension is named twice");
        result.push_back(tensor.wrap(dim));
    }
    return result;
}

double Dispatch::real(Name parameter, double byDefault) const
{
    const Item item = (*this)[parameter];
    if (item.is(Kind::None))
        return byDefault;
    if (contains(graph().string(item), "inf"))
        return contains(graph().string(item), "-") ? -Infinite : Infinite;
    return item.is(Kind::Real) ? item.real() : static_cast<double>(integer(item));
}

const Dtype* Dispatch::dtype() const
{
    const auto found = std::ranges::find(m_items, Kind::Dtype, &Argument::kind);
    return found == m_items.end() ? nullptr : findDtype(graph().string(*found));
}

void Dispatch::returns(Tensor tensor)
{
    if (const auto shape = result().shape; shape && !std::ranges::equal(*shape, tensor.shape))
        giveUp("the file gives the result another shape than the arguments do");
    outcome.outputs = {std::move(tensor.placements)};
}

void Dispatch::returns(std::vector<Placements> results)
{
    outcome.returnsTuple = results.size() > 1;
    outcome.outputs = std::move(results);
}

void Dispatch::returnsList(const Placements& placements, std::int64_t count)
{
    if (count > MaxResults)
        giveUp("the operator has too many results");
    outcome.returnsTuple = true;
    outcome.outputs.assign(count, placements);
}

void Dispatch::maskResults(Name parameter)
{
    const Shape wanted = integers(parameter);
    for (std::size_t i = 0; i < std::min(wanted.size(), outcome.outputs.size()); ++i) {
        if (wanted[i] == 0)
            outcome.outputs[i].clear();
    }
}

} // namespace fxlens::dtensor
