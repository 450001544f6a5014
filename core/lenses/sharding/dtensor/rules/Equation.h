#pragma once

#include "Call.h"

namespace fxlens::dtensor {

/// A user's rule in the form of an einsum, with a term for each tensor that the operator takes and returns. A letter
/// may be sharded in all terms at once. A result that lacks it is then a partial sum.
class Equation
{
public:
    /// Throws Error with the reason.
    explicit Equation(std::string_view text);

    void apply(Call& call) const;

private:
    static constexpr char Dots = '.';

    [[nodiscard]] std::string parseTerm(std::string_view text);

    std::vector<std::string> m_inputs; ///< The letters of each term, with one Dots for `...`.
    std::vector<std::string> m_outputs;
    std::string m_whole; ///< The letters that may not be sharded.
};

} // namespace fxlens::dtensor
