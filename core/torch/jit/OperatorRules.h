#pragma once

#include "core/graph/Catalogue.h"

namespace fxlens::fusion {

/// What the tables say about an operator. resources/rules/fusion.json spells these in snake case.
enum class Mark : std::uint8_t {
    Commutes,              ///< With a number first, Python turns it round into the same kind of operator.
    TakesConstantAsNumber, ///< A constant tensor of no dimensions, as its second operand, becomes a number.
    FloatsOnly,            ///< For te.
    IntegersOnly,          ///< Likewise.
    ReadsList,             ///< The tensors of its list do not escape through it.
    GivesInteger,          ///< Or anything else that is neither a tensor nor a float.
    GivesReal,
    GivesNumber, ///< One whose type only the run shows.
    LaunchesNothing,
    SideEffect,     ///< TorchScript moves nothing past it.
    HidesOperators, ///< Its work is in another graph, or not in the file.
    FusionGroup,    ///< A kernel that a fuser has made.
    FusionGuard,    ///< The check of such a kernel's inputs.
    // From fuser-operators.json:
    Random,
    KeepsDevice, ///< The legacy executor's shape analysis knows the device of its result.
};

/// A column of the table of overloads.
enum class Taker : std::uint8_t { TeOnCpu, TeOnCuda, Old, NvFuser };

struct Parameter {
    enum class Kind : std::uint8_t { Tensor, OptionalTensor, Tensors, Other };
    std::string name;
    Kind kind = Kind::Other;
    bool required = true;
};

/// An overload that some fuser takes.
struct Overload {
    std::vector<Parameter> parameters;
    std::uint8_t takers = 0;

    [[nodiscard]] bool takenBy(Taker taker) const { return (takers >> static_cast<unsigned>(taker) & 1) != 0; }
};

struct OperatorRule {
    std::string name; ///< ATen's name for what TorchScript makes of it. Empty if it is not one of PyTorch's own.
    std::span<const Overload> overloads;
    std::uint32_t marks = 0;

    [[nodiscard]] bool has(Mark mark) const { return (marks >> static_cast<unsigned>(mark) & 1) != 0; }
};

[[nodiscard]] OperatorRule ruleFor(std::string_view target, const Operator& op);
/// True for a keyword of Python's wrappers that ATen's overloads lack, and that does not bear on fusion.
[[nodiscard]] bool isIgnoredKeyword(std::string_view keyword);

} // namespace fxlens::fusion
