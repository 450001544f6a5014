#pragma once

#include "core/graph/GraphBuilder.h"
#include "core/io/fx/Tokenizer.h"

namespace fxlens {

/// The arguments of one call.
struct CallArguments {
    std::vector<Argument> args;
    std::vector<Argument> kwargs; ///< A keyword, its value, the next keyword, and so on.
};

/// Parses the values that FX prints with `repr`: literals, containers and the names of nodes.
/// What has no structure of ours, such as an enum, is kept as text. Work on nodes inside a value, as in `f(x + 1)`,
/// is an error: FX never prints it, and passing over it would lose a node.
class ExpressionParser
{
public:
    ExpressionParser(Tokenizer& tokens, GraphBuilder& builder)
        : m_tokens(tokens)
        , m_builder(builder)
    {
    }

    /// A value that runs up to a comma, a closing bracket or the end of the statement.
    Argument value();
    /// A value that an operator may follow.
    Argument operand();
    /// Parses `(a, b, key = c)` and appends to `call`.
    void callArguments(CallArguments& call);

    /// The rest of `a.b.c`, whose `first` token has been taken.
    std::string_view dottedName(const Token& first);
    /// The value of a name that has been taken, with no call after it.
    Argument named(std::string_view name);
    /// The value of a constructor call such as `slice(1, 2)`, whose name has been taken.
    Argument constructed(const Token& first, std::string_view name);

    /// Makes the next use of `name` stand for `value`. Were there more, a few lines could spell a huge argument.
    void defineTemporary(std::string_view name, Argument value) { m_temporaries[name] = value; }
    [[nodiscard]] std::size_t temporaryCount() const { return m_temporaries.size(); }

private:
    [[nodiscard]] bool atValueEnd() const;
    [[nodiscard]] bool holdsNode(Argument argument) const;
    Argument container(char closer);
    Argument number(const Token& first);
    Argument opaque(const Token& first, std::size_t depth);
    Argument device(const std::vector<Argument>& fields);
    Argument textSince(const Token& first);

    Tokenizer& m_tokens;
    GraphBuilder& m_builder;
    std::vector<Argument> m_items; ///< The items of all the containers that are open.
    std::unordered_map<std::string_view, Argument> m_temporaries;
};

/// None, a truth value, a number or a dtype, if `text` is one. Infinities and huge integers are not.
[[nodiscard]] std::optional<Argument> parseLiteral(std::string_view text, GraphBuilder& builder);

/// True for names like `s77` and `u0`, which PyTorch gives to symbolic sizes.
[[nodiscard]] bool isSymbolName(std::string_view name);

} // namespace fxlens
