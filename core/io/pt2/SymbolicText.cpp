#include "core/io/pt2/SymbolicText.h"

#include "core/base/Text.h"
#include "core/graph/Limits.h"
#include "core/graph/ShapeExpression.h"
#include "core/io/text/Brackets.h"

#include <algorithm>

namespace fxlens {
namespace {

using Binding = SymbolicFunction::Level;

struct Term {
    std::string text;
    int precedence = Binding::Atom;

    /// The text as an operand of an operator of precedence `level`.
    [[nodiscard]] std::string under(int level) const { return precedence <= level ? concat("(", text, ")") : text; }
};

std::string joined(const std::vector<Term>& terms, std::string_view separator, int level)
{
    std::string text;
    for (const Term& term : terms)
        text += concat(&term == terms.data() ? "" : separator, term.under(level));
    return text;
}

Term sum(const std::vector<Term>& terms)
{
    std::string text;
    for (const Term& term : terms) {
        const std::string operand = term.under(Binding::Sum - 1);
        if (text.empty())
            text = operand;
        else
            text += operand.starts_with('-') ? " - " + operand.substr(1) : " + " + operand;
    }
    return {text, Binding::Sum};
}

/// A numeric factor comes first: `-s0`, `3*s0/2`.
Term product(std::vector<Term> terms)
{
    std::string_view factor = terms[0].text;
    const bool negative = consume(factor, "-");
    if (terms.size() < 2 || factor.find_first_not_of("0123456789./") != std::string_view::npos)
        return {joined(terms, "*", Binding::Product), Binding::Product};
    const std::string numerator(factor.substr(0, factor.find('/')));
    const std::string divisor(factor.substr(numerator.size()));
    terms.erase(terms.begin());
    return {concat(negative ? "-" : "", numerator == "1" ? "" : numerator + "*", joined(terms, "*", Binding::Product),
                   divisor),
            negative ? Binding::Sum : Binding::Product};
}

Term combine(std::string_view name, const std::vector<Term>& terms)
{
    if (name == "Add")
        return sum(terms);
    if (name == "Mul")
        return product(terms);
    if (name == "Rational")
        return {joined(terms, "/", 0), terms[0].text.starts_with('-') ? Binding::Sum : Binding::Product};
    if (name == "Not")
        return {"~" + terms[0].under(Binding::Call - 1), Binding::Call};
    if (name == "Equality" || name == "Unequality")
        return {concat(name == "Equality" ? "Eq(" : "Ne(", joined(terms, ", ", 0), ")"), Binding::Product};
    const SymbolicFunction known = symbolicFunction(name);
    if (known.infix == "//")
        return {concat("(", joined(terms, "//", Binding::Atom - 1), ")"), known.precedence};
    if (!known.infix.empty())
        return {joined(terms, known.infix, std::max(known.precedence, Binding::Relation)), known.precedence};
    return {concat(name, "(", joined(terms, ", ", 0), ")"), known.precedence};
}

Term convert(std::string_view text, std::size_t depth)
{
    limits::require(depth, limits::Nesting, "brackets within each other");
    const std::size_t open = text.find('(');
    if (open == std::string_view::npos || !text.ends_with(')'))
        return {text == "true" ? "True" : text == "false" ? "False" : std::string(text)};
    const std::string_view name = text.substr(0, open);
    std::string_view inside = text.substr(open + 1, text.size() - open - 2);
    if (name == "Symbol" || name == "Integer" || name == "Float") {
        std::string_view atom = takeItem(inside);
        if (atom.size() > 1 && atom.starts_with('\''))
            atom = atom.substr(1, atom.size() - 2);
        return {std::string(atom), atom.starts_with('-') ? Binding::Sum : Binding::Atom};
    }
    std::vector<Term> terms;
    do {
        terms.push_back(convert(takeItem(inside), depth + 1));
        limits::require(terms.size(), limits::Dimensions, "terms in one size");
    } while (!inside.empty());
    return combine(name, terms);
}

} // namespace

std::string symbolicText(std::string_view stored)
{
    const bool isSrepr = contains(stored, "Symbol(") || contains(stored, "Integer(") || contains(stored, "Float('");
    return isSrepr ? convert(stored, 0).text : std::string(stored);
}

} // namespace fxlens
