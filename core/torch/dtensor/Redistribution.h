#pragma once

#include "core/torch/dtensor/Mesh.h"

namespace fxlens::dtensor {

/// One call of a collective, as rank 0 makes it.
struct Collective {
    enum class Kind : std::uint8_t { AllReduce, AllGather, ReduceScatter, AllToAll };

    Kind kind = Kind::AllReduce;
    int meshDim = 0;
    std::int64_t bytes = 0; ///< The size of its input, with padding.

    /// `all_reduce`, `all_gather`, `reduce_scatter` or `all_to_all`
    [[nodiscard]] std::string_view kindName() const;
    bool operator==(const Collective&) const = default;
};

/// A change of placement on one mesh dimension.
struct Step {
    int meshDim = 0;
    Placement from;
    Placement to;
    bool operator==(const Step&) const = default;
};

/// Whether DTensor's behaviour is known.
enum class Status : std::uint8_t {
    Known,
    Refused, ///< DTensor raises an exception.
    NoRule,  ///< Nothing is known about the operator.
    Unknown, ///< A shape, an argument or an input's placements are missing, or the case is not modelled.
};

/// How a tensor gets from one placement to another.
struct Redistribution {
    Status status = Status::Known;
    std::string reason; ///< A phrase in lower case, unless the status is Known.
    std::vector<Step> steps;
    std::vector<Collective> collectives; ///< In order. Some steps need none.
    double cost = 0; ///< DTensor's estimate in microseconds. Infinite for a move that no operator would choose.
};

/// What `tensor.redistribute(mesh, to)` does to a tensor with elements of `elementBytes` each.
[[nodiscard]] Redistribution redistribute(Sizes shape, int elementBytes, const Mesh& mesh, PlacementSpan from,
                                          PlacementSpan to);

} // namespace fxlens::dtensor
