#pragma once

#include "core/graph/Graph.h"
#include "core/torch/dtensor/Redistribution.h"

#include <functional>
#include <memory>

namespace fxlens::dtensor {

/// What the caller knows about one result of a node. The views must stay valid until `propagate` returns.
struct Operand {
    std::optional<Sizes> shape; ///< The global shape of a tensor, if every size is known.
    std::string_view dtype;     ///< `float32`; empty if not known.
    PlacementSpan placements;   ///< Normalised, one for each mesh dimension; empty if not known or not a tensor.
    bool isScalar = false;      ///< It is a Python number, such as a symbolic size, and no tensor.
    std::optional<std::int64_t> integer; ///< The value of a scalar, if known.
    bool contiguous = true; ///< False if the file gives strides that are not contiguous. `linear` looks at it.
};

/// Describes result `output` of a node. It is asked about each node among the arguments, and sometimes for the shape
/// and dtype of the propagated node's own first result, which it need not know.
using DescribeOperand = std::function<Operand(NodeId node, std::uint32_t output)>;

/// A redistribution that an operator makes before it computes.
struct Move {
    /// Which input: it counts the node's arguments of kind Node, in the order of `Graph::forEachLeaf`.
    std::size_t operand = 0;
    /// False if what moves is not that input itself, but a value that a composite operator derived from it, such as
    /// the transposed weight of `linear`. Then `from` and `to` count that value's dimensions.
    bool direct = true;
    Placements from;
    Placements to;
    std::vector<Collective> collectives; ///< Empty if the move is local, as from `R` to `S(0)`.
};

/// What DTensor does at one node. It names no node, so equal calls can share it.
struct Outcome {
    Status status = Status::Known;
    std::string reason; ///< A phrase in lower case, unless the status is Known. The rest is then empty.
    /// For each result. Empty placements stand for a result that is no DTensor: None, a size, a number.
    /// An operator that only asks or asserts something, such as `size`, has no results.
    std::vector<Placements> outputs;
    bool returnsTuple = false; ///< `getitem` on this node picks one of `outputs`, and does not index a tensor.
    std::vector<Move> moves;   ///< In order. Inputs that stay as they are have none.
    double cost = 0;           ///< DTensor's estimate for the moves, in microseconds.
    bool tie = false;          ///< Another choice cost the same, so only the order of DTensor's list decided.
    /// Though the status is Unknown or NoRule, replicated inputs are known to give replicated results.
    bool keepsReplicas = false;

    /// Those of all moves, in order.
    [[nodiscard]] std::vector<Collective> collectives() const;
};

/// Why `equation` is no valid rule for an operator, or empty if it is one. See docs/sharding.md:
/// `mk,kn->mn`, `...d!,d!->...d!` (`!` after a letter forbids sharding it), `bsd->bsd,bs` (two results).
[[nodiscard]] std::string equationError(std::string_view equation);

/// Propagates placements through the nodes of one graph, one node at a time, as DTensor 2.14 does.
///
/// The caller walks the graph and does these itself: placeholders, attributes and the output; `getitem` on a node
/// that `returnsTuple`; explicit collectives and `redistribute` calls. A call with no tensor among its inputs, such
/// as `arange`, gives a replicated result.
///
/// A call takes some microseconds. On a mesh of four dimensions, one that moves an input takes up to a millisecond, or
/// longer with a strided shard. Nothing is remembered between calls: the caller should share the outcome among nodes
/// that have the same op, target, arguments other than nodes, operands and result shape. For one thread at a time.
class Propagator
{
public:
    /// `graph` must outlive it, and `mesh` be valid. O(1): targets are looked up when they are first met.
    Propagator(const Graph& graph, Mesh mesh);
    ~Propagator();

    /// Gives a rule to the calls whose target is `target`, with or without `torch.ops.` and `.default`, or ends in
    /// `.target`. It wins over built-in and earlier rules. Throws Error if `equationError` objects.
    void addRule(std::string_view target, std::string_view equation);

    /// `node` is a call. Bad arguments make the status Unknown or Refused; nothing is thrown.
    [[nodiscard]] Outcome propagate(NodeId node, const DescribeOperand& describe);

private:
    struct State;
    std::unique_ptr<State> m_state;
};

} // namespace fxlens::dtensor
