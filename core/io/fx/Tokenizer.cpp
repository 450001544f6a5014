#include "core/io/fx/Tokenizer.h"

#include "core/graph/Limits.h"

namespace fxlens {

void Tokenizer::start(std::string_view text)
{
    m_rest = text;
    m_depth = 0;
    m_count = 0;
    scan();
}

std::size_t Tokenizer::stringLength() const
{
    const char quote = m_rest[0];
    for (std::size_t end = m_rest.find(quote, 1); end != std::string_view::npos; end = m_rest.find(quote, end + 1)) {
        const std::size_t backslashes = end - 1 - m_rest.find_last_not_of('\\', end - 1);
        if (backslashes % 2 == 0)
            return end + 1;
    }
    throw error("a string is not closed");
}

std::size_t Tokenizer::numberLength() const
{
    std::size_t end = 1;
    for (; end < m_rest.size(); ++end) {
        const char c = m_rest[end];
        const bool exponentSign = (c == '-' || c == '+') && m_rest[end - 1] == 'e';
        if (!isWordChar(c) && c != '.' && !exponentSign)
            break;
    }
    return end;
}

std::size_t Tokenizer::symbolLength() const
{
    const char c = m_rest[0];
    std::size_t length = 1;
    if ((c == '*' || c == '/' || c == '<' || c == '>') && m_rest.size() > 1 && m_rest[1] == c)
        ++length;
    if (length < m_rest.size() && m_rest[length] == '=' && contains("+-*/%@&|^<>=!", m_rest.substr(0, 1)))
        ++length;
    return length;
}

// It runs for every token, and in a unit as large as the readers' the compiler stops inlining before it gets here.
[[gnu::flatten]] void Tokenizer::scan()
{
    m_rest.remove_prefix(indentOf(m_rest));
    while (m_rest.empty() || m_rest[0] == '#') {
        if (m_depth > 0)
            m_cursor.advance();
        if (m_depth == 0 || m_cursor.atEnd()) {
            m_token = {};
            return;
        }
        m_rest = trimmed(m_cursor.text());
    }

    const char first = m_rest[0];
    std::size_t length = 1;
    if (isDigit(first)) {
        m_token.kind = Token::Kind::Number;
        length = numberLength();
    } else if (isWordChar(first)) {
        m_token.kind = Token::Kind::Name;
        while (length < m_rest.size() && isWordChar(m_rest[length]))
            ++length;
    } else if (first == '"' || first == '\'') {
        m_token.kind = Token::Kind::String;
        length = stringLength();
    } else {
        m_token.kind = Token::Kind::Symbol;
        length = symbolLength();
    }
    m_token.text = m_rest.substr(0, length);
    m_rest.remove_prefix(length);
}

Token Tokenizer::take()
{
    if (at(Token::Kind::End))
        throw unexpected("more");
    if (at('(') || at('[') || at('{')) {
        limits::require(++m_depth, limits::Nesting, "brackets within each other", m_cursor.number());
    } else if (at(')') || at(']') || at('}')) {
        if (m_depth == 0)
            throw error(concat("'", m_token.text, "' closes no bracket"));
        --m_depth;
    }
    if (++m_count > limits::Items)
        limits::refuse(limits::Items, "tokens in one statement", m_cursor.number());
    m_taken = m_token;
    scan();
    return m_taken;
}

bool Tokenizer::accept(char symbol)
{
    if (!at(symbol))
        return false;
    take();
    return true;
}

void Tokenizer::expect(char symbol)
{
    if (!accept(symbol))
        throw unexpected(concat("'", std::string_view(&symbol, 1), "'"));
}

std::string_view Tokenizer::expectName()
{
    if (!at(Token::Kind::Name))
        throw unexpected("a name");
    return take().text;
}

std::string_view Tokenizer::textSince(const Token& first) const
{
    const char* end = m_taken.text.data() + m_taken.text.size();
    return end > first.text.data() ? std::string_view(first.text.data(), end) : "";
}

Error Tokenizer::unexpected(std::string_view wanted) const
{
    return error(concat("expected ", wanted, " but found ",
                        at(Token::Kind::End) ? "the end of the line" : concat("'", elided(m_token.text, 40), "'")));
}

std::string unquoted(std::string_view literal)
{
    const std::string_view body = literal.substr(1, literal.size() - 2);
    std::string value;
    for (std::size_t at = 0; at < body.size(); ++at) {
        if (body[at] != '\\' || at + 1 == body.size()) {
            value += body[at];
            continue;
        }
        // repr writes printable characters as they are, so other escapes stand for unprintable ones and stay spelt out.
        const std::size_t known = std::string_view("nrt\\'\"").find(body[++at]);
        if (known == std::string_view::npos)
            value.append(body.substr(at - 1, 2));
        else
            value += "\n\r\t\\'\""[known];
    }
    return value;
}

} // namespace fxlens
