#pragma once

#include "core/graph/Placement.h"

/// A model of PyTorch's DTensor. Nothing here costs more for a mesh with more ranks.
namespace fxlens::dtensor {

/// A grid of devices. Ranks fill it in row-major order.
struct Mesh {
    /// The search for the cheapest strategy is exponential in the number of dimensions.
    static constexpr std::size_t MaxDimensions = 6;
    static constexpr std::int64_t MaxRanks = std::int64_t{1} << 30;

    Shape sizes;
    std::int64_t devicesPerHost = 8; ///< Traffic that leaves a host costs more.

    /// Whether it has a dimension, every size is positive, and it is within the limits. All other functions need that.
    [[nodiscard]] bool isValid() const;
    [[nodiscard]] std::size_t dimensions() const { return sizes.size(); }
    [[nodiscard]] std::int64_t rankCount() const;
    /// A rank's index along each dimension.
    [[nodiscard]] Shape coordinate(std::int64_t rank) const;
    bool operator==(const Mesh&) const = default;
};

} // namespace fxlens::dtensor
