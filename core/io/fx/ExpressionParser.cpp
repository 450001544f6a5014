#include "core/io/fx/ExpressionParser.h"

#include <algorithm>
#include <charconv>

namespace fxlens {
namespace {

using Kind = Argument::Kind;

constexpr std::string_view NotFlat = "a value is computed inside an argument, which FX code never does";

} // namespace

std::optional<Argument> parseLiteral(std::string_view text, GraphBuilder& builder)
{
    if (text.empty())
        return std::nullopt;
    if (isDigit(text[text.size() > 1 && text[0] == '-' ? 1 : 0])) {
        if (const auto integer = toInteger(text))
            return Argument::ofInteger(*integer);
        double real = 0;
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), real);
        if (error == std::errc() && end == text.data() + text.size() && text.find_first_of(".e") != text.npos)
            return Argument::ofReal(real);
    } else if (text == "None") {
        return Argument();
    } else if (text == "True" || text == "False") {
        return Argument::ofBool(text == "True");
    } else if (consume(text, "torch.") && findDtype(text)) {
        return builder.makeString(Kind::Dtype, text);
    }
    return std::nullopt;
}

bool isSymbolName(std::string_view name)
{
    return (consume(name, "s") || consume(name, "u") || consume(name, "zuf") || consume(name, "zf")) && toInteger(name);
}

bool ExpressionParser::atValueEnd() const
{
    return m_tokens.at(',') || m_tokens.at(')') || m_tokens.at(']') || m_tokens.at('}') || m_tokens.at(':') ||
           m_tokens.at(';') || m_tokens.at(Token::Kind::End);
}

bool ExpressionParser::holdsNode(Argument argument) const
{
    if (argument.is(Kind::Node))
        return true;
    return std::ranges::any_of(m_builder.graph().items(argument), [this](Argument item) { return holdsNode(item); });
}

Argument ExpressionParser::textSince(const Token& first)
{
    return m_builder.makeString(Kind::Text, m_tokens.textSince(first));
}

Argument ExpressionParser::value()
{
    const Token first = m_tokens.peek();
    const std::size_t depth = m_tokens.depth();
    if (m_tokens.at('<'))
        return opaque(first, depth);
    const Argument result = operand();
    if (atValueEnd())
        return result;
    if (holdsNode(result) && !isSymbolName(first.text))
        throw m_tokens.at(Token::Kind::Symbol) ? m_tokens.error(std::string(NotFlat)) : m_tokens.unexpected("','");
    if (!m_tokens.at(Token::Kind::Symbol) && !m_tokens.at(Token::Kind::String))
        throw m_tokens.unexpected("','");
    return opaque(first, depth);
}

/// Takes the rest of a repr that is not Python, `<Color.RED: 1>`, or of arithmetic on symbols, `2*s0 + 1`.
Argument ExpressionParser::opaque(const Token& first, std::size_t depth)
{
    const bool angled = first.text == "<";
    std::ptrdiff_t angles = 0;
    while (m_tokens.depth() > depth || angles > 0 || !atValueEnd()) {
        if (m_tokens.depth() < depth)
            throw m_tokens.unexpected("'>'");
        const Token token = m_tokens.take();
        if (angled && token.kind == Token::Kind::Symbol)
            angles += std::count(token.text.begin(), token.text.end(), '<') -
                      std::count(token.text.begin(), token.text.end(), '>');
        if (!angled && m_builder.graph().find(token.text).valid() && !isSymbolName(token.text))
            throw m_tokens.error(std::string(NotFlat));
    }
    return textSince(first);
}

Argument ExpressionParser::operand()
{
    const Token first = m_tokens.peek();
    if (first.kind == Token::Kind::Number || m_tokens.at('-'))
        return number(first);
    if (first.kind == Token::Kind::String)
        return m_builder.makeString(Kind::String, unquoted(m_tokens.take().text));
    if (first.kind == Token::Kind::Name) {
        const std::string_view name = dottedName(m_tokens.take());
        return m_tokens.at('(') ? constructed(first, name) : named(name);
    }
    if (m_tokens.accept('('))
        return container(')');
    if (m_tokens.accept('['))
        return container(']');
    if (m_tokens.accept('{'))
        return container('}');
    if (!m_tokens.at('.'))
        throw m_tokens.unexpected("a value");
    while (m_tokens.accept('.')) {
    }
    m_builder.info().partial = true; // FX itself prints `Ellipsis`
    return textSince(first);
}

Argument ExpressionParser::number(const Token& first)
{
    if (m_tokens.accept('-') && !m_tokens.at(Token::Kind::Number) && m_tokens.peek().text != "inf")
        return opaque(first, m_tokens.depth());
    m_tokens.take();
    const auto literal = parseLiteral(m_tokens.textSince(first), m_builder);
    return literal ? *literal : textSince(first);
}

Argument ExpressionParser::container(char closer)
{
    const std::size_t first = m_items.size();
    bool pairs = false;
    bool comma = false;
    while (!m_tokens.at(closer)) {
        m_items.push_back(value());
        if (!comma)
            pairs = closer == '}' && m_tokens.at(':');
        if (pairs) {
            m_tokens.expect(':');
            m_items.push_back(value());
        }
        if (!m_tokens.accept(','))
            break;
        comma = true;
    }
    m_tokens.expect(closer);

    const auto items = std::span(m_items).subspan(first);
    const bool dict = pairs || (closer == '}' && items.empty());
    const bool parenthesised = closer == ')' && items.size() == 1 && !comma;
    const Argument result = parenthesised ? items[0] : m_builder.makeItems(dict ? Kind::Dict : Kind::List, items);
    m_items.resize(first);
    return result;
}

std::string_view ExpressionParser::dottedName(const Token& first)
{
    while (m_tokens.accept('.'))
        m_tokens.expectName();
    return m_tokens.textSince(first);
}

Argument ExpressionParser::named(std::string_view name)
{
    if (const NodeId node = m_builder.graph().find(name); node.valid())
        return Argument::ofNode(node);
    if (const auto literal = parseLiteral(name, m_builder))
        return *literal;
    if (const auto temporary = m_temporaries.extract(name))
        return temporary.mapped();
    const std::size_t dot = name.find('.');
    if (dot != std::string_view::npos && m_builder.graph().find(name.substr(0, dot)).valid())
        throw m_tokens.error(std::string(NotFlat));
    const bool constant = dot != std::string_view::npos || name == "inf" || name == "nan" || name == "Ellipsis";
    return m_builder.makeString(constant ? Kind::Text : Kind::Name, name);
}

void ExpressionParser::callArguments(CallArguments& call)
{
    m_tokens.expect('(');
    while (!m_tokens.at(')')) {
        const std::string_view after = m_tokens.rest().substr(indentOf(m_tokens.rest()));
        if (m_tokens.at(Token::Kind::Name) && after.starts_with('=') && !after.starts_with("==")) {
            call.kwargs.push_back(m_builder.makeString(Kind::String, m_tokens.take().text));
            m_tokens.expect('=');
            call.kwargs.push_back(value());
        } else {
            call.args.push_back(value());
        }
        if (!m_tokens.accept(','))
            break;
    }
    m_tokens.expect(')');
}

/// `device(type='cuda', index=0)` and `device('cuda', 0)`
Argument ExpressionParser::device(const std::vector<Argument>& fields)
{
    std::vector<std::string> parts;
    for (const Argument part : fields) {
        if (part.is(Kind::String))
            parts.emplace_back(m_builder.graph().string(part));
        else if (part.is(Kind::Integer))
            parts.push_back(std::to_string(part.integer()));
    }
    return m_builder.makeString(Kind::Device, join(parts, ":"));
}

Argument ExpressionParser::constructed(const Token& first, std::string_view name)
{
    CallArguments call;
    callArguments(call);
    if (name == "slice" && call.args.size() == 3)
        return m_builder.makeItems(Kind::Slice, call.args);
    if (name == "torch.Size" && call.args.size() == 1)
        return call.args[0];

    std::vector<Argument> fields = call.args;
    for (std::size_t at = 1; at < call.kwargs.size(); at += 2)
        fields.push_back(call.kwargs[at]);
    const bool onNode = m_builder.graph().find(first.text).valid() && first.text != name;
    if (!onNode && std::ranges::none_of(fields, [this](Argument field) { return holdsNode(field); }))
        return name == "device" || name == "torch.device" ? device(fields) : textSince(first);

    // What is left is a named tuple of nodes. Its class is a global with no dots, or one of PyTorch's.
    const std::string_view last = afterLast(name, '.');
    const bool isClass = last == name || name.starts_with("torch.return_types.") || (last[0] >= 'A' && last[0] <= 'Z');
    if (onNode || !isClass || first.text == "self")
        throw m_tokens.error(std::string(NotFlat));
    return m_builder.makeItems(Kind::List, fields);
}

} // namespace fxlens
