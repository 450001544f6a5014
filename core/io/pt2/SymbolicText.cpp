#include "core/io/pt2/SymbolicText.h"

#include "core/base/Text.h"
#include "core/graph/Limits.h"
#include "core/io/text/Brackets.h"

#include <algorithm>

namespace fxlens {
namespace {

/// SymPy's precedences. PyTorch puts its divisions below a sum, so they are always in parentheses.
enum Precedence {
    Or = 20,
    And = 30,
    Relation = 35,
    Division = 35,
    Sum = 40,
    Product = 50,
    Power = 60,
    Call = 70,
    Atom = 1000
};

struct Term {
    std::string text;
    int precedence = Atom;

    /// The text as an operand of an operator of precedence `level`.
    [[nodiscard]] std::string under(int level) const { return precedence <= level ? concat("(", text, ")") : text; }
};

struct Infix {
    std::string_view name;
    std::string_view symbol;
    int precedence;
};

constexpr Infix Infixes[] = {{"GreaterThan", " >= ", Relation},
                             {"LessThan", " <= ", Relation},
                             {"StrictGreaterThan", " > ", Relation},
                             {"StrictLessThan", " < ", Relation},
                             {"And", " & ", And},
                             {"Or", " | ", Or},
                             {"Pow", "**", Power}};

constexpr std::string_view Divisions[] = {"Mod", "PythonMod", "ModularIndexing", "Where", "IntTrueDiv", "FloatTrueDiv"};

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
        const std::string operand = term.under(Sum - 1);
        if (text.empty())
            text = operand;
        else
            text += operand.starts_with('-') ? " - " + operand.substr(1) : " + " + operand;
    }
    return {text, Sum};
}

/// A numeric factor comes first: `-s0`, `3*s0/2`.
Term product(std::vector<Term> terms)
{
    std::string_view factor = terms[0].text;
    const bool negative = consume(factor, "-");
    if (terms.size() < 2 || factor.find_first_not_of("0123456789./") != std::string_view::npos)
        return {joined(terms, "*", Product), Product};
    const std::string numerator(factor.substr(0, factor.find('/')));
    const std::string divisor(factor.substr(numerator.size()));
    terms.erase(terms.begin());
    return {concat(negative ? "-" : "", numerator == "1" ? "" : numerator + "*", joined(terms, "*", Product), divisor),
            negative ? Sum : Product};
}

Term combine(std::string_view name, const std::vector<Term>& terms)
{
    if (name == "Add")
        return sum(terms);
    if (name == "Mul")
        return product(terms);
    if (name == "FloorDiv" || name == "CleanDiv")
        return {concat("(", joined(terms, "//", Atom - 1), ")"), Division};
    if (name == "Rational")
        return {joined(terms, "/", 0), terms[0].text.starts_with('-') ? Sum : Product};
    if (name == "Not")
        return {"~" + terms[0].under(Call - 1), Call};
    for (const Infix& infix : Infixes) {
        if (infix.name == name)
            return {joined(terms, infix.symbol, std::max<int>(infix.precedence, Relation)), infix.precedence};
    }
    if (name == "Equality" || name == "Unequality")
        return {concat(name == "Equality" ? "Eq(" : "Ne(", joined(terms, ", ", 0), ")"), Product};
    const bool division = std::find(std::begin(Divisions), std::end(Divisions), name) != std::end(Divisions);
    return {concat(name, "(", joined(terms, ", ", 0), ")"), division ? Division : Call};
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
        return {std::string(atom), atom.starts_with('-') ? Sum : Atom};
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
