#pragma once

#include "core/base/Error.h"
#include "core/io/text/LineCursor.h"

namespace fxlens {

struct Token {
    enum class Kind : std::uint8_t { Name, Number, String, Symbol, End };

    Kind kind = Kind::End;
    std::string_view text; ///< As written, a string's quotes included.
};

/// Splits one logical line of Python into tokens. Inside brackets the line goes on over line breaks, and the cursor
/// follows it. Comments are skipped. Failures throw Error with the cursor's line.
class Tokenizer
{
public:
    explicit Tokenizer(LineCursor& cursor)
        : m_cursor(cursor)
    {
    }

    /// Starts on `text`, which is the end of the cursor's current line.
    void start(std::string_view text);

    [[nodiscard]] const Token& peek() const { return m_token; }
    [[nodiscard]] bool at(Token::Kind kind) const { return m_token.kind == kind; }
    [[nodiscard]] bool at(char symbol) const { return m_token.text.size() == 1 && m_token.text[0] == symbol; }
    /// What follows the current token on its line.
    [[nodiscard]] std::string_view rest() const { return m_rest; }
    /// The number of brackets that are open before the current token.
    [[nodiscard]] std::size_t depth() const { return m_depth; }

    Token take();
    bool accept(char symbol);
    void expect(char symbol);
    std::string_view expectName();

    /// The text from `first` up to the last token taken.
    [[nodiscard]] std::string_view textSince(const Token& first) const;
    /// An error for a token that does not belong here. `wanted` says what would.
    [[nodiscard]] Error unexpected(std::string_view wanted) const;
    [[nodiscard]] Error error(const std::string& cause) const { return Error(cause, m_cursor.number()); }

private:
    void scan();
    [[nodiscard]] std::size_t stringLength() const;
    [[nodiscard]] std::size_t numberLength() const;
    [[nodiscard]] std::size_t symbolLength() const;

    LineCursor& m_cursor;
    std::string_view m_rest;
    Token m_token;
    Token m_taken;
    std::size_t m_depth = 0;
    std::size_t m_count = 0;
};

/// The value of a Python string literal.
[[nodiscard]] std::string unquoted(std::string_view literal);

} // namespace fxlens
