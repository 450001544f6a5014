#pragma once

#include "core/torch/inductor/Rules.h"

#include <array>

namespace fxlens::inductor {

class Lowering;

/// One call node while it is lowered: its arguments, and what the file says of its results.
class Call
{
public:
    Call(Lowering& lowering, NodeId node);

    Program& program;
    const Config& config;
    const Graph& graph;
    const NodeId node;
    const Operator& op;
    const Rule& rule;
    /// Every tensor among its arguments, in order.
    const std::vector<Tensor>& operands;

    /// The argument with this keyword or position. A TorchScript constant stands for its value.
    [[nodiscard]] Argument argument(std::string_view keyword, std::size_t position) const;
    [[nodiscard]] std::optional<std::int64_t> integer(std::string_view keyword, std::size_t position) const;
    [[nodiscard]] bool flag(std::string_view keyword, std::size_t position, bool otherwise = false) const;
    /// The items of a list, or else the argument alone. Empty for None.
    [[nodiscard]] std::vector<Argument> list(std::string_view keyword, std::size_t position) const;
    /// Those of them that are whole numbers.
    [[nodiscard]] Sizes integers(std::string_view keyword, std::size_t position) const;
    /// A dimension of the first operand, counted from 0.
    [[nodiscard]] std::size_t dimension(std::string_view keyword, std::size_t position, std::int64_t otherwise) const;
    /// Invalid unless the argument is a tensor.
    [[nodiscard]] Tensor tensor(Argument argument) const;

    /// The shape of the first operand.
    [[nodiscard]] const Index& inputShape() const { return program.shapeOf(operands.front()); }
    /// How many results the file describes or uses.
    [[nodiscard]] std::size_t resultCount() const;
    /// The shape of a result. If the file does not give it, `otherwise`, or that of the largest operand.
    [[nodiscard]] IndexId shape(std::size_t result = 0, IndexId otherwise = {}) const;
    [[nodiscard]] Element element(std::size_t result) const;
    [[nodiscard]] bool convolvesChannelsLast() const;
    /// The numbers among its arguments.
    [[nodiscard]] std::int64_t scalarCount() const;
    /// Whether each user of the node can inline it.
    [[nodiscard]] bool hasOnlyPointwiseUsers() const;

private:
    [[nodiscard]] Argument resolved(Argument argument) const;

    Lowering& m_lowering;
};

/// A dimension as Python counts it, brought into the range of `rank`.
[[nodiscard]] std::size_t wrapped(std::int64_t dimension, std::size_t rank);

using Results = std::vector<Tensor>;

// Each takes the calls of one family of ways, which have at least one operand unless they make a tensor from nothing.
[[nodiscard]] Results lowerFormula(const Call& call);
[[nodiscard]] Results lowerView(const Call& call);
[[nodiscard]] Results lowerMove(const Call& call);
[[nodiscard]] Results lowerReduction(const Call& call);
[[nodiscard]] Results lowerPool(const Call& call);
[[nodiscard]] Results lowerLibraryCall(const Call& call);

// Parts that several families use.

/// The same elements in another shape, through a copy where eager PyTorch would make one.
[[nodiscard]] Tensor reshaped(Program& program, const Tensor& tensor, IndexId shape);
/// The index that shows a tensor with its dimensions in another order.
[[nodiscard]] IndexId permutation(Program& program, const Tensor& tensor, const Order& order);
/// `tensor[…]`, with numbers, slices, None and Ellipsis.
[[nodiscard]] Tensor subscripted(const Call& call);
/// Reduces the dimensions whose bits are set, and keeps them with size 1.
[[nodiscard]] Tensor reduced(const Call& call, const Tensor& tensor, std::uint32_t dimensions);

} // namespace fxlens::inductor
