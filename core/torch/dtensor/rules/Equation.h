#pragma once

#include "core/torch/dtensor/rules/Dispatch.h"

namespace fxlens::dtensor {

/// A letter, or for a dimension within `...` a negative number that counts from its end.
using Label = int;
using Labels = std::vector<Label>;

/// -1 if it is not there.
[[nodiscard]] int positionOf(const Labels& labels, Label label);

/// A user's rule in the form of an einsum, with a term for each tensor that the operator takes and returns. A letter
/// may be sharded in all terms at once. A result that lacks it is then a partial sum.
class Equation
{
public:
    /// Throws Error with the reason.
    explicit Equation(std::string_view text);

    /// A label for each dimension of each tensor.
    struct Terms {
        std::vector<Labels> inputs;
        std::vector<Labels> outputs;
    };
    /// Gives up if the inputs do not fit.
    [[nodiscard]] Terms termsFor(const Tensors& inputs) const;

    void apply(Dispatch& call) const;

private:
    static constexpr char Dots = '.';

    [[nodiscard]] std::string parseTerm(std::string_view text);

    std::vector<std::string> m_inputs; ///< The letters of each term, with one Dots for `...`.
    std::vector<std::string> m_outputs;
    std::string m_whole; ///< The letters that may not be sharded.
};

} // namespace fxlens::dtensor
