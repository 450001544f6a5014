#pragma once

#include "core/torch/dtensor/Propagator.h"
#include "core/torch/dtensor/planner/Failure.h"

namespace fxlens::dtensor {

/// An input of a call, or a value that a composite operator makes on its way.
struct Tensor {
    Shape shape;
    const Dtype* dtype = nullptr; ///< Null if not known.
    Placements placements;
    std::size_t operand = 0; ///< The input that it is, or comes from.
    bool direct = false;     ///< It is that input itself.
    bool contiguous = true;

    [[nodiscard]] int dims() const { return static_cast<int>(shape.size()); }
    /// Gives up if the dtype is not known.
    [[nodiscard]] int elementBytes() const;
    [[nodiscard]] bool isBool() const { return dtype && dtype->name == "bool"; }
    /// A dimension counted from the start. `extra` is the number of dimensions that the operator adds.
    /// Refuses one that is out of range.
    [[nodiscard]] int wrap(std::int64_t dim, int extra = 0) const;
    /// A result computed from this tensor.
    [[nodiscard]] Tensor derived(Shape newShape, Placements newPlacements) const;
};

using Tensors = std::vector<Tensor>;

/// The mesh that operators run on, and the record of what they move.
struct Trace {
    const Mesh& mesh;
    Outcome outcome;

    /// Moves an input as an operator does, unless it is there already.
    void move(const Tensor& tensor, const Placements& to);
    /// Records a move that was planned elsewhere. Throws Failure if that failed.
    void record(const Tensor& tensor, const Placements& to, Redistribution plan);
    /// A plain tensor that a composite operator makes for itself. It counts as replicated.
    [[nodiscard]] Tensor constant(Shape shape, const Dtype* dtype) const;
};

/// Refuses shapes that do not broadcast.
[[nodiscard]] Shape broadcast(Sizes first, Sizes second);

} // namespace fxlens::dtensor
