#include "core/graph/Argument.h"

#include "core/base/Text.h"
#include "core/graph/Graph.h"

#include <array>
#include <charconv>

namespace fxlens {
namespace {

std::string realText(double value)
{
    std::array<char, 32> buffer{};
    std::string text(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value).ptr);
    return toInteger(text) ? text + ".0" : text;
}

std::string itemsText(const Graph& graph, Argument argument)
{
    std::string text;
    std::size_t index = 0;
    for (const Argument item : graph.items(argument)) {
        if (index > 0)
            text += argument.is(Argument::Kind::Dict) && index % 2 == 1 ? ": " : ", ";
        text += argumentText(graph, item);
        ++index;
    }
    return text;
}

} // namespace

std::string argumentText(const Graph& graph, Argument argument)
{
    using Kind = Argument::Kind;
    switch (argument.kind()) {
    case Kind::None:
        return "None";
    case Kind::Bool:
        return argument.boolean() ? "True" : "False";
    case Kind::Integer:
        return std::to_string(argument.integer());
    case Kind::Real:
        return realText(argument.real());
    case Kind::Node:
        return concat(graph.name(argument.node()),
                      argument.output() == 0 ? "" : concat("[", std::to_string(argument.output()), "]"));
    case Kind::String:
        return concat("'", graph.string(argument), "'");
    case Kind::Device:
        return concat("device('", graph.string(argument), "')");
    case Kind::Dtype:
        return concat("torch.", graph.string(argument));
    case Kind::List:
        return concat("[", itemsText(graph, argument), "]");
    case Kind::Slice:
        return concat("slice(", itemsText(graph, argument), ")");
    case Kind::Dict:
        return concat("{", itemsText(graph, argument), "}");
    case Kind::Name:
    case Kind::Text:
        break;
    }
    return std::string(graph.string(argument));
}

} // namespace fxlens
