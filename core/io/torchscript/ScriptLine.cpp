#include "core/io/torchscript/ScriptLine.h"

#include "core/graph/Limits.h"
#include "core/io/fx/ExpressionParser.h"
#include "core/io/text/Brackets.h"

#include <algorithm>

namespace fxlens::script {
namespace {

using Kind = Argument::Kind;

/// c10's names for dtypes. The later ones, such as `BFloat16`, differ from Python's only in case.
std::string dtypeNamed(std::string_view name)
{
    constexpr std::pair<std::string_view, std::string_view> Names[] = {{"Float", "float32"},
                                                                       {"Double", "float64"},
                                                                       {"Half", "float16"},
                                                                       {"Long", "int64"},
                                                                       {"Int", "int32"},
                                                                       {"Short", "int16"},
                                                                       {"Char", "int8"},
                                                                       {"ComplexHalf", "complex32"},
                                                                       {"ComplexFloat", "complex64"},
                                                                       {"Byte", "uint8"},
                                                                       {"ComplexDouble", "complex128"}};
    for (const auto& [c10, python] : Names) {
        if (c10 == name)
            return std::string(python);
    }
    std::string lower(name);
    for (char& c : lower)
        c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    const Dtype* dtype = lower == name ? nullptr : findDtype(lower); // `bool` is Python's type
    return dtype ? std::string(dtype->name) : "";
}

/// Takes a bracket with what it holds from the front of `text`, and returns what it holds.
std::string_view takeBracketed(std::string_view& text, char open, char close)
{
    if (!text.starts_with(open))
        throw Error(concat("expected '", std::string_view(&open, 1), "' but found '", elided(text, 40), "'"));
    const std::size_t length = findOutsideBrackets(text.substr(1), close);
    if (length + 1 == text.size())
        throw Error(concat("a '", std::string_view(&open, 1), "' is not closed"));
    const std::string_view inside = text.substr(1, length);
    text.remove_prefix(length + 2);
    return inside;
}

void addExtent(std::optional<Extents>& extents, std::string_view text)
{
    if (!extents)
        extents.emplace();
    extents->push_back(text == "*" ? Extent() : extentFrom(text));
    limits::require(extents->size(), limits::Dimensions, "sizes in one shape");
}

/// `Float(2, *, strides=[3, 1], requires_grad=0, device=cpu)`, or `FloatTensor(device=cpu)` if the rank is not known.
/// Nothing is known of a type that is no tensor.
Value valueOfType(std::string_view type)
{
    const std::string_view name = type.substr(0, type.find('('));
    const bool ranked = !name.ends_with("Tensor");
    Value value{.dtype = dtypeNamed(ranked ? name : name.substr(0, name.rfind("Tensor")))};
    type.remove_prefix(name.size());
    if (type.empty() || (value.dtype.empty() && name != "Tensor"))
        return value;
    std::string_view fields = takeBracketed(type, '(', ')');
    if (!type.empty()) // a list or an optional
        return {};
    if (contains(fields, "...")) // someone shortened it
        return value;
    if (ranked)
        value.shape.emplace();
    while (!fields.empty()) {
        std::string_view field = takeItem(fields);
        if (consume(field, "device=")) {
            value.device = field;
        } else if (consume(field, "strides=")) {
            for (std::string_view strides = takeBracketed(field, '[', ']'); !strides.empty();)
                addExtent(value.stride, takeItem(strides));
        } else if (!contains(field, "=")) {
            addExtent(value.shape, takeItem(field, ':'));
            if (!field.empty()) // SIZE:STRIDE, in torch 1.6
                addExtent(value.stride, field);
        }
    }
    return value;
}

std::string_view valueName(std::string_view text)
{
    if (!consume(text, "%") || text.empty() || text.find_first_of(" \t%") != std::string_view::npos)
        throw Error(concat("expected a value such as %x but found '", elided(text, 40), "'"));
    return text;
}

/// ONNX's exporter has values called `%onnx::Gemm_0`, so only a colon after a blank or a lone one starts the type.
std::string_view takeDeclaredName(std::string_view& declaration)
{
    std::size_t colon = declaration.find(" :");
    if (colon == std::string_view::npos && !contains(declaration, "::"))
        colon = declaration.find(':');
    const std::string_view name = declaration.substr(0, colon);
    declaration = trimmed(declaration.substr(name.size()));
    consume(declaration, ":");
    declaration = trimmed(declaration);
    return valueName(trimmed(name));
}

Argument attributeValue(std::string_view text, GraphBuilder& builder, std::size_t depth)
{
    limits::require(depth, limits::Nesting, "brackets within each other");
    if (text.size() > 1 && text.starts_with('"') && text.ends_with('"'))
        return builder.makeString(Kind::String, unquoted(text));
    if (text.starts_with('[') && findOutsideBrackets(text.substr(1), ']') + 2 == text.size()) {
        std::vector<Argument> items;
        for (std::string_view rest = trimmed(text.substr(1, text.size() - 2)); !rest.empty();) {
            items.push_back(attributeValue(takeItem(rest), builder, depth + 1));
            limits::require(items.size(), limits::Items, "arguments");
        }
        return builder.makeItems(Kind::List, items);
    }
    const auto literal = parseLiteral(text, builder);
    return literal ? *literal : builder.makeString(Kind::Text, text);
}

Argument constantOfType(Argument value, std::string_view type, GraphBuilder& builder)
{
    if (type == "bool" && value.is(Kind::Integer))
        return Argument::ofBool(value.integer() != 0);
    if (type == "float" && value.is(Kind::Integer))
        return Argument::ofReal(static_cast<double>(value.integer()));
    if (type == "Device" && value.is(Kind::String))
        return builder.makeString(Kind::Device, builder.graph().string(value));
    return value;
}

} // namespace

bool isBlockHeader(std::string_view line)
{
    return consume(line, "block") && toInteger(line.substr(0, line.find('(')));
}

bool isRow(std::string_view line)
{
    line = trimmed(line);
    return line.starts_with('%') || line.starts_with("= ") || line.starts_with("return (") ||
           line.starts_with("-> (") || isBlockHeader(line);
}

bool isElision(std::string_view line)
{
    return !isRow(line) && (contains(line, "...") || contains(line, "\u2026"));
}

std::vector<ValueGraph::Result> parseDeclarations(std::string_view text)
{
    std::vector<ValueGraph::Result> results;
    for (text = trimmed(text); !text.empty();) {
        std::string_view declaration = takeItem(text);
        const std::string_view name = takeDeclaredName(declaration);
        results.push_back({name, valueOfType(declaration)});
        limits::require(results.size(), limits::Nodes, "values in one line");
    }
    return results;
}

std::vector<std::string_view> takeUses(std::string_view& text)
{
    std::vector<std::string_view> names;
    for (std::string_view inside = trimmed(takeBracketed(text, '(', ')')); !inside.empty();) {
        names.push_back(valueName(takeItem(inside)));
        limits::require(names.size(), limits::Items, "arguments");
    }
    return names;
}

NodeLine parseNodeLine(std::string_view line)
{
    if (findOutsideBrackets(line, '=') == line.size())
        throw Error("expected '=' in this node's line");
    NodeLine node;
    std::string_view declarations = takeItem(line, '=');
    node.results = parseDeclarations(declarations);
    if (!node.results.empty()) {
        node.firstType = takeItem(declarations);
        takeDeclaredName(node.firstType);
    }

    line = trimmed(line);
    node.kind = line.substr(0, line.find_first_of("[( "));
    if (!node.kind.starts_with('^') && !contains(node.kind, "::"))
        throw Error(concat("expected an operator such as aten::add but found '", elided(line, 40), "'"));
    line.remove_prefix(node.kind.size());
    if (line.starts_with('['))
        node.attributes = takeBracketed(line, '[', ']');
    if (node.kind.starts_with('^')) {
        const std::string_view inside = takeBracketed(line, '(', ')');
        node.scalars = inside.empty() ? inside : std::string_view(inside.data() - 1, inside.size() + 2);
    }
    node.inputs = takeUses(line);

    if (const std::size_t comment = line.find('#'); comment != std::string_view::npos) {
        node.place = trimmed(line.substr(comment + 1));
        line = line.substr(0, comment);
    }
    line = trimmed(line);
    if (consume(line, ", scope:"))
        node.scope = trimmed(line);
    else if (!line.empty())
        throw Error(concat("expected the end of the line but found '", elided(line, 40), "'"));
    return node;
}

void addAttributes(const NodeLine& line, GraphBuilder& builder, std::vector<Argument>& kwargs)
{
    const bool constant = line.kind == "prim::Constant";
    if (constant && line.attributes.empty())
        addKeyword(builder, kwargs, "value", {});
    if (line.kind.starts_with('^'))
        addKeyword(builder, kwargs, "function", builder.makeString(Kind::String, line.kind.substr(1)));
    for (std::string_view rest = line.attributes; !rest.empty();) {
        std::string_view text = takeItem(rest);
        const std::string_view name = takeItem(text, '=');
        const Argument value = attributeValue(trimmed(text), builder, 0);
        addKeyword(builder, kwargs, name,
                   constant && name == "value" ? constantOfType(value, line.firstType, builder) : value);
        limits::require(kwargs.size(), limits::Items, "arguments");
    }
    if (!line.scalars.empty())
        addKeyword(builder, kwargs, "scalars", builder.makeString(Kind::Text, line.scalars));
}

std::string moduleOfScope(std::string_view scope)
{
    // The tracer gives whole paths, `__module.a/__module.a.b`. ONNX's exporter gives `Net::/Linear::a`, or
    // `Net/Linear[a]`.
    if (std::string_view last = afterLast(scope, '/'); consume(last, "__module"))
        return std::string(last.substr(last.empty() ? 0 : 1));
    std::vector<std::string_view> names = split(scope, '/');
    for (std::string_view& name : names) {
        if (name.ends_with(']'))
            name = afterLast(name.substr(0, name.size() - 1), '[');
        else
            name = contains(name, "::") ? afterLast(name, ':') : "";
    }
    return modulePathOf(names);
}

} // namespace fxlens::script
