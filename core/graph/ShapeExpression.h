#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace fxlens {

/// Numbers the symbols of several expressions from 0, in order of appearance.
using SymbolTable = std::map<std::string, std::size_t, std::less<>>;
/// Indexed by those numbers.
using SymbolValues = std::span<const std::optional<std::int64_t>>;

/// A function of SymPy or of `torch.utils._sympy`: what it computes, and how it is printed.
struct SymbolicFunction {
    /// SymPy's precedences. PyTorch puts its divisions below a sum, so they are always in parentheses.
    enum Level { Or = 20, And = 30, Relation = 35, Division = 35, Sum = 40, Product = 50, Power = 60, Call = 70, Atom };
    using Function = long double (*)(long double, long double);

    std::string_view name;
    std::size_t arity = 0;       ///< 0 for any.
    Function function = nullptr; ///< Null unless a size may be printed as a call of it.
    Level precedence = Call;
    std::string_view infix;       ///< Empty if it is printed as a call.
    Function withThird = nullptr; ///< Takes in the third argument, if `function` does not.
};
/// One that is not known is printed as a call, and computes nothing.
[[nodiscard]] SymbolicFunction symbolicFunction(std::string_view name);

/// A symbolic size as PyTorch prints it, such as `s27*Max(1, ((s94 - 3)//2) + 1)`, ready to evaluate.
class ShapeExpression
{
public:
    /// Nullopt unless the text is Python arithmetic over numbers, symbols and the functions of `torch.utils._sympy`
    /// that give sizes, nested within limits::Nesting. Only then are its symbols added to `symbols`.
    [[nodiscard]] static std::optional<ShapeExpression> parse(std::string_view text, SymbolTable& symbols);

    /// Nullopt if a symbol has no value, the result is not a whole number, or a step divides by zero or leaves
    /// the range of 64-bit integers.
    [[nodiscard]] std::optional<std::int64_t> evaluate(SymbolValues values) const;

private:
    class Parser;
    /// Holds every 64-bit integer exactly.
    using Number = long double;

    /// One step of a stack machine: it applies a function to the top two entries, or else pushes one.
    struct Step {
        Number (*function)(Number, Number) = nullptr;
        Number number = 0;
        std::optional<std::size_t> symbol;
    };

    std::vector<Step> m_steps;
};

/// The bounds in a range as PyTorch prints it, such as `VR[2, int_oo]`. Those that are infinite or missing are nullopt.
struct SymbolRange {
    std::optional<std::int64_t> minimum;
    std::optional<std::int64_t> maximum;
};
[[nodiscard]] SymbolRange parseSymbolRange(std::string_view text);

} // namespace fxlens
