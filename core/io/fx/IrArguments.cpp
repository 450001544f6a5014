#include "core/io/fx/IrArguments.h"

#include "core/graph/Limits.h"
#include "core/io/fx/ExpressionParser.h"
#include "core/io/fx/Rows.h"

#include <algorithm>

namespace fxlens {
namespace {

using Kind = Argument::Kind;

class IrParser
{
public:
    IrParser(std::string_view& text, GraphBuilder& builder, std::size_t line)
        : m_text(text)
        , m_builder(builder)
        , m_line(line)
    {
    }

    /// `closer` ends the container that the argument is in.
    Argument argument(char closer, std::size_t depth)
    {
        limits::require(depth, limits::Nesting, "brackets within each other", m_line);
        limits::require(++m_count, limits::Items, "arguments", m_line);
        const std::string_view start = m_text;
        // A string may start like something else, as the pattern `(b h) n -> b h n` does.
        if (const auto result = structured(depth); result && (depth == 0 || atEnd(0, closer)))
            return *result;
        if (depth == 0 && closer != ')')
            throw Error("the arguments are not closed", m_line);
        m_text = start;
        return unstructured(closer, ", ");
    }

private:
    [[nodiscard]] bool atEnd(std::size_t at, char closer, std::string_view separator = ", ") const
    {
        const std::string_view rest = m_text.substr(at);
        return rest.starts_with(closer) || rest.starts_with(separator) || rest.starts_with(",)");
    }

    Argument named(std::string_view name)
    {
        const NodeId node = m_builder.graph().find(name);
        return node.valid() ? Argument::ofNode(node) : m_builder.makeString(Kind::Name, name);
    }

    std::optional<Argument> structured(std::size_t depth)
    {
        if (consume(m_text, "%")) {
            const std::string_view name = firstWord(m_text);
            m_text.remove_prefix(name.size());
            return name.empty() ? std::nullopt : std::optional(named(name));
        }
        if (consume(m_text, "("))
            return container(Kind::List, ')', depth);
        if (consume(m_text, "["))
            return container(Kind::List, ']', depth);
        if (consume(m_text, "{"))
            return container(Kind::Dict, '}', depth);
        if (consume(m_text, "slice("))
            return container(Kind::Slice, ')', depth);
        return std::nullopt;
    }

    std::optional<Argument> container(Kind kind, char closer, std::size_t depth)
    {
        std::vector<Argument> items;
        while (!consume(m_text, {&closer, 1})) {
            if (kind == Kind::Dict) {
                items.push_back(unstructured(closer, ": "));
                if (!consume(m_text, ": "))
                    return std::nullopt;
            }
            items.push_back(argument(closer, depth + 1));
            // The bounds of a slice are printed without their `%`.
            if (const std::string_view bound = m_builder.graph().string(items.back());
                kind == Kind::Slice && items.back().is(Kind::String) && !bound.empty() && firstWord(bound) == bound)
                items.back() = named(std::string(bound));
            if (!consume(m_text, ", ") && !consume(m_text, ",") && !m_text.starts_with(closer))
                return std::nullopt;
        }
        return m_builder.makeItems(kind == Kind::Slice && items.size() != 3 ? Kind::List : kind, items);
    }

    Argument unstructured(char closer, std::string_view separator)
    {
        std::size_t length = 0;
        for (int open = 0; length < m_text.size() && (open > 0 || !atEnd(length, closer, separator)); ++length) {
            if (contains("([{", m_text.substr(length, 1)))
                ++open;
            else if (open > 0 && contains(")]}", m_text.substr(length, 1)))
                --open;
        }
        const std::string_view text = m_text.substr(0, length);
        m_text.remove_prefix(length);
        if (const auto literal = parseLiteral(text, m_builder))
            return *literal;
        if (text == "..." || text == "…" || (text.starts_with('%') && (text.ends_with("...") || text.ends_with("…"))))
            m_builder.info().partial = true;

        std::vector<Argument> nodes; // the fields of a named tuple, `Point(x=%a, y=%b)`
        for (std::size_t at = text.find('%'); at != text.npos && text.ends_with(')'); at = text.find('%', at + 1)) {
            if (const NodeId node = m_builder.graph().find(firstWord(text.substr(at + 1))); node.valid())
                nodes.push_back(Argument::ofNode(node));
        }
        if (!nodes.empty())
            return m_builder.makeItems(Kind::List, nodes);
        const bool constant = text.starts_with("torch.") || text == "Ellipsis" || text == "inf" || text == "-inf" ||
                              text == "nan" || text.ends_with(')');
        return m_builder.makeString(constant ? Kind::Text : Kind::String, text);
    }

    std::string_view& m_text;
    GraphBuilder& m_builder;
    std::size_t m_line;
    std::size_t m_count = 0;
};

} // namespace

Argument takeIrArgument(std::string_view& text, GraphBuilder& builder, std::size_t line)
{
    // Only a placeholder's default, which a parenthesis ends, can be something other than a container.
    const bool container = text.starts_with('(') || text.starts_with('{');
    return IrParser(text, builder, line).argument(container ? '\0' : ')', 0);
}

} // namespace fxlens
