#include "core/io/dot/DotReader.h"

#include "core/base/Text.h"

#include <algorithm>
#include <strings.h>

namespace fxlens {
namespace {

/// Takes DOT's tokens from the lines that follow a cursor. Any white space and comments may lie between two.
class Tokens
{
public:
    Tokens(const LineCursor& cursor, std::size_t column)
        : m_cursor(cursor)
    {
        m_cursor.setMargin(column);
        m_text = cursor.text().substr(column);
    }

    bool take(std::string_view mark) { return skipSpace() && consume(m_text, mark); }

    bool takeKeyword(std::string_view keyword)
    {
        if (!skipSpace() || m_text.size() < keyword.size() ||
            strncasecmp(m_text.data(), keyword.data(), keyword.size()) != 0 ||
            (m_text.size() > keyword.size() && isWordChar(m_text[keyword.size()])))
            return false;
        m_text.remove_prefix(keyword.size());
        return true;
    }

    /// A word, a number, `<html>`, or quoted strings joined by `+`. There need not be one.
    void skipName()
    {
        if (take("<")) {
            for (int depth = 1; depth > 0 && hasMore(); m_text.remove_prefix(1))
                depth += m_text[0] == '<' ? 1 : m_text[0] == '>' ? -1 : 0;
            return;
        }
        while (take("\"")) {
            while (hasMore() && !consume(m_text, "\""))
                m_text.remove_prefix(m_text[0] == '\\' && m_text.size() > 1 ? 2 : 1);
            if (!take("+"))
                return;
        }
        consume(m_text, "-");
        while (!m_text.empty() && (isWordChar(m_text[0]) || m_text[0] == '.'))
            m_text.remove_prefix(1);
    }

private:
    /// The number of lines that a header may take. It keeps the search for one linear.
    static constexpr std::size_t Reach = 100;

    bool hasMore()
    {
        while (m_text.empty() && m_distance < Reach)
            m_text = m_cursor.peek(++m_distance);
        return !m_text.empty();
    }

    bool skipSpace()
    {
        while (hasMore()) {
            if (isBlank(m_text[0])) {
                m_text.remove_prefix(1);
            } else if (m_text.starts_with("//") || m_text[0] == '#') {
                m_text = {};
            } else if (consume(m_text, "/*")) {
                while (hasMore() && !consume(m_text, "*/"))
                    m_text.remove_prefix(1);
            } else {
                return true;
            }
        }
        return false;
    }

    LineCursor m_cursor;
    std::string_view m_text;
    std::size_t m_distance = 0;
};

/// `[strict] graph|digraph [NAME] {`
bool isHeader(Tokens tokens)
{
    tokens.takeKeyword("strict");
    const bool directed = tokens.takeKeyword("digraph");
    if (!directed && !tokens.takeKeyword("graph"))
        return false;
    tokens.skipName();
    // Protobuf's text format has `graph { node {`, which DOT never does.
    return tokens.take("{") && (directed || !tokens.takeKeyword("node") || !tokens.take("{"));
}

bool startsWithKeyword(std::string_view text)
{
    return std::ranges::any_of(std::initializer_list<std::string_view>{"strict", "digraph", "graph"}, [&](auto word) {
        return text.size() >= word.size() && strncasecmp(text.data(), word.data(), word.size()) == 0;
    });
}

} // namespace

bool startsDotGraph(LineCursor& cursor)
{
    // A margin is short, and ends in a digit or punctuation where prose would end in a word.
    const std::string_view head = cursor.text().substr(0, indentOf(cursor.text()) + 200);
    if (!contains(head, "raph") && !contains(head, "RAPH") && !contains(head, "trict") && !contains(head, "TRICT"))
        return false;
    for (std::size_t column = 0; column < head.size(); ++column) {
        if ((column > 0 && isWordChar(head[column - 1])) || !startsWithKeyword(cursor.text().substr(column)) ||
            !isHeader({cursor, column}))
            continue;
        const std::string_view margin = trimmed(head.substr(0, column));
        const bool comment = contains(margin, "//") || margin.starts_with('#') || margin.starts_with('*') ||
                             (contains(margin, "/*") && !margin.ends_with("*/"));
        const bool prose = !margin.empty() && isWordChar(margin.back()) && !isDigit(margin.back()) &&
                           std::none_of(margin.begin(), margin.end(), isDigit);
        if (comment || prose)
            return false;
        cursor.setMargin(column);
        return true;
    }
    return false;
}

} // namespace fxlens
