#pragma once

#include "core/graph/Call.h"
#include "core/torch/ops/TensorMap.h"

namespace fxlens::memory {

/// A number of FLOPs as a sum of products of sizes.
struct FlopCount {
    struct Product {
        double coefficient = 2;
        std::vector<TermId> factors;
    };

    std::vector<Product> products;
    std::string dtype; ///< That of the operands.

    /// Nullopt if a size is unknown, or the count is past all meaning.
    [[nodiscard]] std::optional<double> evaluate(const TermValues& terms) const;
};

/// The FLOPs of a node: two for each multiply-add of a product of matrices or vectors, a convolution or
/// attention. For DTensors, one rank's share. Nullopt if the file says too little.
[[nodiscard]] std::optional<FlopCount> countFlops(const Call& call, FlopRule rule, const TensorMap& map, Sizes& sizes);

} // namespace fxlens::memory
