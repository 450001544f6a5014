#include "core/graph/Call.h"

#include "core/base/Text.h"

#include <algorithm>
#include <charconv>

namespace fxlens {
namespace {

using Kind = Argument::Kind;
using Type = Parameter::Type;

/// PyTorch's own name, for those that its argument parser also takes.
[[gnu::flatten]] std::string_view canonical(std::string_view name)
{
    if (name == "input" || name == "x" || name == "a" || name == "x1")
        return "self";
    return name == "x2" ? "other" : name == "axis" ? "dim" : name == "keepdims" ? "keepdim" : name;
}

/// The number of parameters if none has this name.
std::size_t indexOf(const FunctionSchema& schema, std::string_view name)
{
    const auto& all = schema.parameters;
    auto found = std::ranges::find(all, name, &Parameter::name);
    if (found == all.end())
        found = std::ranges::find(all, canonical(name), [](const Parameter& each) { return canonical(each.name); });
    return found - all.begin();
}

bool isList(Type type)
{
    return type == Type::Integers || type == Type::Tensors;
}

constexpr std::size_t Converted = 1; ///< What it costs an overload to take an argument of a kindred type,
constexpr std::size_t Wrong = 16;    ///< and to take a wrong one, to lack one, or to leave one over.

std::size_t cost(const Graph& graph, Argument argument, Type type)
{
    const auto only = [&](Type exact, auto... kindred) {
        return type == exact ? 0 : ((type == kindred) || ... || (type == Type::Any)) ? Converted : Wrong;
    };
    switch (argument.kind()) {
    case Kind::None:
        return 0;
    case Kind::Bool:
        return only(Type::Bool, Type::Number, Type::Tensor);
    case Kind::Integer: // TorchScript prints flags and dtypes as numbers too.
        if (type == Type::Tensor || type == Type::Bool || type == Type::Dtype)
            return 2 * Converted;
        return only(Type::Integer, Type::Integers, Type::Number, Type::Device);
    case Kind::Real:
        return only(Type::Number, Type::Tensor);
    case Kind::String:
        return only(Type::String, Type::Device);
    case Kind::Device:
        return only(Type::Device);
    case Kind::Dtype:
        return only(Type::Dtype);
    case Kind::List:
        return isList(type) ? 0 : only(Type::Any);
    case Kind::Node: {
        const Value* value = graph.output(argument.node(), argument.output());
        if (value && value->isTensor())
            return only(Type::Tensor, Type::Tensors, Type::Number, Type::Integer, Type::Integers);
        if (value && !value->sym.empty())
            return only(Type::Integer, Type::Integers, Type::Number, Type::Bool, Type::Tensor);
        if (graph.target(argument.node()) == "prim::ListConstruct")
            return isList(type) ? 0 : only(Type::Any);
        return type == Type::Tensor ? 0 : Converted;
    }
    default:
        return type == Type::Any ? 0 : Converted;
    }
}

} // namespace

Call::Call(const Graph& graph, NodeId node, const Operator& op)
    : graph(graph)
    , node(node)
    , op(op)
{
    std::size_t least = SIZE_MAX;
    for (const FunctionSchema& schema : op.schemas) {
        if (const std::size_t own = op.schemas.size() == 1 ? 0 : misfit(schema); own < least) {
            least = own;
            m_schema = &schema;
        }
    }
}

std::size_t Call::misfit(const FunctionSchema& schema) const
{
    const auto named = graph.kwargs(node);
    std::size_t total = 0;
    std::size_t taken = 0;
    std::vector<bool> byKeyword(named.empty() ? 0 : schema.parameters.size());
    for (std::size_t at = 0; at + 1 < named.size(); at += 2) {
        const std::size_t index = indexOf(schema, graph.string(named[at]));
        if (index == schema.parameters.size()) {
            total += Wrong;
            continue;
        }
        byKeyword[index] = true;
        total += cost(graph, resolved(named[at + 1]), schema.parameters[index].type);
    }
    for (std::size_t index = 0; index < schema.parameters.size(); ++index) {
        const Parameter& parameter = schema.parameters[index];
        const auto arguments = positional(schema, index);
        const bool isNamed = !named.empty() && byKeyword[index];
        taken += arguments.size();
        if (!arguments.empty())
            total += isNamed ? Wrong : cost(graph, resolved(arguments.front()), parameter.type);
        else if (!isNamed && parameter.isRequired)
            total += Wrong;
    }
    return total + Wrong * (graph.args(node).size() - taken);
}

std::span<const Argument> Call::positional(const FunctionSchema& schema, std::size_t parameter) const
{
    const auto args = graph.args(node);
    std::size_t at = parameter;
    // `x.where(condition, y)` is `where(condition, x, y)`.
    if (graph.op(node) == Op::CallMethod && parameter < 2 && indexOf(schema, "self") == 1)
        at = 1 - parameter;
    if (at >= args.size())
        return {};
    if (op.takesAllByPosition)
        return args.subspan(at, 1);
    if (parameter >= schema.positionalCount)
        return {};
    const bool isSpread = parameter + 1 == schema.positionalCount && isList(schema.parameters[parameter].type) &&
                          !args[at].is(Kind::List) && parameter < 2;
    return args.subspan(at, isSpread ? args.size() - at : 1);
}

std::span<const Argument> Call::given(Name name) const
{
    if (const std::size_t bar = name.find('|'); bar != Name::npos) {
        const auto first = given(name.substr(0, bar));
        return first.empty() ? given(name.substr(bar + 1)) : first;
    }
    const std::size_t index = m_schema ? indexOf(*m_schema, name) : 0;
    const bool isParameter = m_schema && index < m_schema->parameters.size();
    const auto named = graph.kwargs(node);
    for (std::size_t at = 0; at + 1 < named.size(); at += 2) {
        const std::string_view keyword = graph.string(named[at]);
        if (isParameter ? indexOf(*m_schema, keyword) == index : canonical(keyword) == canonical(name))
            return named.subspan(at + 1, 1);
    }
    if (isParameter)
        return positional(*m_schema, index);
    const auto args = graph.args(node);
    return args.first(canonical(name) == "self" && !args.empty() ? 1 : 0);
}

Argument Call::resolved(Argument argument) const
{
    const NodeId source = argument.node();
    if (!source.valid() || graph.target(source) != "prim::Constant")
        return argument;
    const Value* value = graph.output(source);
    return value && value->isTensor() ? argument : graph.argument(source, "value", 0);
}

Argument Call::operator[](Name name) const
{
    const auto arguments = given(name);
    return arguments.empty() ? Argument() : resolved(arguments.front());
}

std::vector<Argument> Call::list(Name name, std::size_t mostPacked) const
{
    auto items = given(name);
    if (items.size() == 1) {
        const Argument only = resolved(items.front());
        if (only.is(Kind::None))
            return {};
        const std::string_view maker = only.node().valid() ? graph.target(only.node()) : "";
        if (only.is(Kind::List))
            items = graph.items(only);
        else if (maker == "prim::ListConstruct" || maker == "prim::TupleConstruct")
            items = graph.args(only.node()).first(std::min(graph.args(only.node()).size(), mostPacked));
    }
    std::vector<Argument> result(items.size());
    std::ranges::transform(items, result.begin(), [&](Argument item) { return resolved(item); });
    return result;
}

std::vector<Argument> Call::outs() const
{
    std::vector<Argument> result;
    for (const Parameter& parameter : m_schema ? m_schema->parameters : std::span<const Parameter>()) {
        if (parameter.isOut)
            std::ranges::copy(list(parameter.name), std::back_inserter(result));
    }
    // A backward operator may have a plain input that is called `out`.
    const bool isInput =
        m_schema && !m_schema->results.empty() && indexOf(*m_schema, "out") < m_schema->positionalCount;
    return result.empty() && !isInput ? list("out") : result;
}

std::string_view Call::defaultOf(Name name) const
{
    if (!m_schema || !given(name).empty())
        return {};
    for (const Name each : split(name, '|')) {
        if (const std::size_t index = indexOf(*m_schema, each); index < m_schema->parameters.size())
            return m_schema->parameters[index].byDefault == "None" ? "" : m_schema->parameters[index].byDefault;
    }
    return {};
}

std::optional<std::int64_t> Call::integer(Name name) const
{
    const Argument argument = (*this)[name];
    if (argument.is(Kind::Integer) || argument.is(Kind::Bool))
        return argument.integer();
    const std::string_view text = defaultOf(name);
    return text == "True" ? 1 : text == "False" ? 0 : toInteger(text);
}

std::optional<double> Call::real(Name name) const
{
    if (const Argument argument = (*this)[name]; argument.is(Kind::Real))
        return argument.real();
    if (const auto whole = integer(name))
        return static_cast<double>(*whole);
    const std::string_view text = defaultOf(name);
    double number = 0;
    const bool isNumber = std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
    return isNumber ? std::optional(number) : std::nullopt;
}

std::string_view Call::text(Name name) const
{
    const Argument argument = (*this)[name];
    return argument.hasString() ? graph.string(argument) : defaultOf(name);
}

std::optional<std::vector<std::int64_t>> Call::integers(Name name) const
{
    std::vector<std::int64_t> numbers;
    for (const Argument item : list(name)) {
        if (!item.is(Kind::Integer) && !item.is(Kind::Bool))
            return std::nullopt;
        numbers.push_back(item.integer());
    }
    std::string_view text = defaultOf(name);
    if (consume(text, "[") || consume(text, "("))
        text.remove_suffix(1);
    for (const std::string_view item : split(text, ',')) {
        if (const auto number = toInteger(item))
            numbers.push_back(*number);
    }
    return numbers;
}

const Value* Call::value(Name name) const
{
    const Argument argument = (*this)[name];
    return argument.node().valid() ? graph.output(argument.node(), argument.output()) : nullptr;
}

} // namespace fxlens
