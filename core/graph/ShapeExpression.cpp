#include "core/graph/ShapeExpression.h"

#include "core/graph/Limits.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace fxlens {
namespace {

using Real = long double;
using Function = SymbolicFunction::Function;
using Level = SymbolicFunction::Level;

constexpr Function Add = [](Real a, Real b) { return a + b; };
constexpr Function Subtract = [](Real a, Real b) { return a - b; };
constexpr Function Multiply = [](Real a, Real b) { return a * b; };
constexpr Function Divide = [](Real a, Real b) { return b == 0 ? NAN : a / b; };
constexpr Function Power = [](Real a, Real b) { return std::pow(a, b); };
constexpr Function Modulo = [](Real a, Real b) {
    const Real rest = std::fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
};
constexpr Function FloorDivide = [](Real a, Real b) { return std::round(Divide(a - Modulo(a, b), b)); };
constexpr Function Maximum = [](Real a, Real b) { return std::max(a, b); };
constexpr Function Minimum = [](Real a, Real b) { return std::min(a, b); };
// Functions of one argument get a second that they ignore.
constexpr Function Floor = [](Real a, Real) { return std::floor(a); };
constexpr Function Ceiling = [](Real a, Real) { return std::ceil(a); };
constexpr Function Truncate = [](Real a, Real) { return std::trunc(a); };
constexpr Function Root = [](Real a, Real) { return std::sqrt(a); };

constexpr SymbolicFunction SymbolicFunctions[] = {
    {"Max", 0, Maximum},
    {"max", 0, Maximum},
    {"Min", 0, Minimum},
    {"min", 0, Minimum},
    {"Mod", 2, Modulo, Level::Division},
    {"PythonMod", 2, Modulo, Level::Division},
    {"FloorDiv", 2, FloorDivide, Level::Division, "//"},
    {"CleanDiv", 2, FloorDivide, Level::Division, "//"},
    {"CeilDiv", 2, [](Real a, Real b) { return -FloorDivide(-a, b); }},
    {"ModularIndexing", 3, FloorDivide, Level::Division, "", Modulo},
    {"IntTrueDiv", 2, Divide, Level::Division},
    {"FloatTrueDiv", 2, Divide, Level::Division},
    {"PowByNatural", 2, Power},
    {"FloatPow", 2, Power},
    {"floor", 1, Floor},
    {"FloorToInt", 1, Floor},
    {"ceil", 1, Ceiling},
    {"ceiling", 1, Ceiling},
    {"CeilToInt", 1, Ceiling},
    {"TruncToInt", 1, Truncate},
    {"TruncToFloat", 1, Truncate},
    {"RoundToInt", 1, [](Real a, Real) { return std::nearbyint(a); }},
    {"Abs", 1, [](Real a, Real) { return std::abs(a); }},
    {"sqrt", 1, Root},
    {"OpaqueUnaryFn_sqrt", 1, Root},
    {"ToFloat", 1, Add},
    {"Identity", 1, Add},
    {"Pow", 2, nullptr, Level::Power, "**"},
    {"Where", 3, nullptr, Level::Division},
    {"GreaterThan", 2, nullptr, Level::Relation, " >= "},
    {"LessThan", 2, nullptr, Level::Relation, " <= "},
    {"StrictGreaterThan", 2, nullptr, Level::Relation, " > "},
    {"StrictLessThan", 2, nullptr, Level::Relation, " < "},
    {"And", 0, nullptr, Level::And, " & "},
    {"Or", 0, nullptr, Level::Or, " | "},
};

} // namespace

SymbolicFunction symbolicFunction(std::string_view name)
{
    const SymbolicFunction* found = std::ranges::find(SymbolicFunctions, name, &SymbolicFunction::name);
    return found == std::end(SymbolicFunctions) ? SymbolicFunction{name} : *found;
}

/// Recursive descent with Python's precedence. Each rule appends its steps and says whether the text was good.
class ShapeExpression::Parser
{
public:
    explicit Parser(std::string_view text)
        : m_text(text)
    {
    }

    bool whole() { return sum() && trimmed(m_text).empty(); }

    std::vector<Step> steps;
    std::vector<std::string_view> names; ///< What `Step::symbol` indexes until the text is known to be good.

private:
    bool take(std::string_view token)
    {
        m_text = trimmed(m_text);
        return consume(m_text, token);
    }

    bool emit(Step step)
    {
        steps.push_back(step);
        return true;
    }

    bool sum()
    {
        for (bool good = product(); good;) {
            const Function function = take("+") ? Add : take("-") ? Subtract : nullptr;
            if (!function)
                return true;
            good = product() && emit({function});
        }
        return false;
    }

    bool product()
    {
        for (bool good = factor(); good;) {
            const Function function = take("*")    ? Multiply
                                      : take("//") ? FloorDivide
                                      : take("/")  ? Divide
                                      : take("%")  ? Modulo
                                                   : nullptr;
            if (!function)
                return true;
            good = factor() && emit({function});
        }
        return false;
    }

    bool factor()
    {
        if (++m_depth > limits::Nesting)
            return false;
        const bool good = take("-") ? emit({}) && factor() && emit({Subtract})
                                    : atom() && (!take("**") || (factor() && emit({Power})));
        --m_depth;
        return good;
    }

    bool atom()
    {
        if (take("("))
            return sum() && take(")");
        const auto end = std::ranges::find_if_not(m_text, [](char c) { return isWordChar(c) || c == '.'; });
        const std::string_view word(m_text.begin(), end);
        m_text.remove_prefix(word.size());
        if (word.empty())
            return false;
        if (const auto integer = toInteger(word))
            return emit({.number = static_cast<Number>(*integer)});
        if (isDigit(word[0])) {
            double real = 0;
            const auto [rest, error] = std::from_chars(word.data(), word.data() + word.size(), real);
            return error == std::errc() && rest == word.data() + word.size() && emit({.number = real});
        }
        if (take("("))
            return call(word);
        names.push_back(word);
        return emit({.symbol = names.size() - 1});
    }

    bool call(std::string_view name)
    {
        const SymbolicFunction found = symbolicFunction(name);
        if (!found.function || !sum())
            return false;
        std::size_t count = 1;
        while (take(",")) {
            if (!sum())
                return false;
            emit({++count == 3 && found.withThird ? found.withThird : found.function});
        }
        if (found.arity == 1)
            steps.insert(steps.end(), {Step{}, Step{found.function}});
        return (found.arity == 0 || found.arity == count) && take(")");
    }

    std::string_view m_text;
    std::size_t m_depth = 0;
};

std::optional<ShapeExpression> ShapeExpression::parse(std::string_view text, SymbolTable& symbols)
{
    Parser parser(text);
    if (!parser.whole())
        return std::nullopt;
    ShapeExpression expression;
    expression.m_steps = std::move(parser.steps);
    for (Step& step : expression.m_steps) {
        if (step.symbol)
            step.symbol = symbols.try_emplace(std::string(parser.names[*step.symbol]), symbols.size()).first->second;
    }
    return expression;
}

std::optional<std::int64_t> ShapeExpression::evaluate(SymbolValues values) const
{
    std::vector<Number> stack;
    for (const Step& step : m_steps) {
        Number number = step.number;
        if (step.symbol) {
            if (*step.symbol >= values.size() || !values[*step.symbol])
                return std::nullopt;
            number = static_cast<Number>(*values[*step.symbol]);
        } else if (step.function) {
            number = step.function(stack[stack.size() - 2], stack.back());
            stack.resize(stack.size() - 2);
        }
        if (!(std::abs(number) <= static_cast<Number>(INT64_MAX))) // true for NaN too
            return std::nullopt;
        // Fractions round as Python's floats do.
        stack.push_back(number == std::floor(number) ? number : static_cast<double>(number));
    }
    if (stack.back() != std::floor(stack.back()) || stack.back() > static_cast<Number>(INT64_MAX))
        return std::nullopt;
    return static_cast<std::int64_t>(stack.back());
}

SymbolRange parseSymbolRange(std::string_view text)
{
    // Older releases print `ValueRanges(lower=2, upper=oo, …)` or `RangeConstraint(min_val=2, max_val=…)`, and
    // write infinity as a number near 2^63.
    const auto parts = split(text.substr(text.find_first_of("[(") + 1), ',');
    const auto bound = [&](std::size_t index) -> std::optional<std::int64_t> {
        if (index >= parts.size())
            return std::nullopt;
        const std::string_view part = afterLast(parts[index], '=');
        const auto number = toInteger(trimmed(part.substr(0, part.find_first_of("])"))));
        return number && *number < INT64_MAX / 2 && *number > INT64_MIN / 2 ? number : std::nullopt;
    };
    return {bound(0), bound(1)};
}

} // namespace fxlens
