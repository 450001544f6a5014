#pragma once

#include "core/graph/Call.h"
#include "core/torch/dtensor/rules/Tensor.h"

namespace fxlens::dtensor {

/// An argument, or an item of one.
struct Item : Argument {
    std::size_t operand = 0; ///< How many arguments of kind Node come before it.
};

/// A call as DTensor dispatches it: its arguments as placed tensors and known numbers, and the place for its results.
/// Functions that read an argument throw Failure if it is missing, of the wrong kind, or not known.
class Dispatch : public Trace
{
public:
    using Name = Call::Name;

    Dispatch(const Call& call, const Mesh& mesh, const DescribeOperand& describe);

    std::string_view name; ///< The operator's, without the underscore of an in-place form.
    bool inPlace = false;

    [[nodiscard]] const Graph& graph() const { return m_call.graph; }
    [[nodiscard]] std::string_view target() const { return graph().target(m_call.node); }
    [[nodiscard]] bool hasSchema() const { return m_call.schema() != nullptr; }
    /// What the file says about the call's first result.
    [[nodiscard]] Operand result() const { return m_describe(m_call.node, 0); }

    /// None if it is not given. A node stays a node, for the caller to describe.
    [[nodiscard]] Item operator[](Name parameter) const;
    [[nodiscard]] bool has(Name parameter) const { return !(*this)[parameter].is(Argument::Kind::None); }
    /// The items of a list, the arguments that are spread, or else the one argument.
    [[nodiscard]] std::vector<Item> list(Name parameter) const;

    [[nodiscard]] bool isTensor(Argument argument) const;
    /// Whether it is a tensor whose placements are known.
    [[nodiscard]] bool isPlaced(Argument argument) const;
    [[nodiscard]] Tensor tensor(Item item) const;
    [[nodiscard]] Tensor tensor(Name parameter = "self") const { return tensor((*this)[parameter]); }
    /// All of them, in the order of the parameters, then those that no parameter takes.
    [[nodiscard]] Tensors tensors() const;

    [[nodiscard]] std::optional<std::int64_t> knownInteger(Argument argument) const;
    [[nodiscard]] std::int64_t integer(Argument argument, std::optional<std::int64_t> byDefault = {}) const;
    [[nodiscard]] std::int64_t integer(Name parameter, std::optional<std::int64_t> byDefault = {}) const;
    [[nodiscard]] Shape integers(Name parameter) const;
    /// The integers of a parameter that gives the result's shape, or that shape if they are symbolic.
    [[nodiscard]] Shape sizes(Name parameter) const;
    /// Dimensions of `tensor`, counted from the start.
    [[nodiscard]] std::vector<int> dims(Name parameter, const Tensor& tensor) const;
    [[nodiscard]] double real(Name parameter, double byDefault) const;
    [[nodiscard]] bool flag(Name parameter, bool byDefault = false) const { return integer(parameter, byDefault) != 0; }
    [[nodiscard]] std::string_view text(Name parameter) const { return graph().string((*this)[parameter]); }
    /// The first argument that is a dtype, or null.
    [[nodiscard]] const Dtype* dtype() const;

    /// Gives up if the file has another shape for the result, as the arguments must then be misread.
    void returns(Tensor tensor);
    /// More than one make a tuple.
    void returns(std::vector<Placements> results);
    /// A list of `count` results that are placed alike.
    void returnsList(const Placements& placements, std::int64_t count);
    /// Makes those results None for which the list of flags in `parameter` is false.
    void maskResults(Name parameter);

private:
    /// Numbers the arguments from `operand` on, and advances it.
    [[nodiscard]] std::vector<Item> numbered(std::span<const Argument> arguments, std::size_t& operand) const;
    /// The part of `m_items` that a parameter takes.
    [[nodiscard]] std::span<const Item> given(Name parameter) const;
    void collect(Item item, Tensors& tensors) const;

    const Call& m_call;
    const DescribeOperand& m_describe;
    std::vector<Item> m_items; ///< Those of `args`, then those of `kwargs`.
};

} // namespace fxlens::dtensor
