#include "core/torch/dtensor/Mesh.h"

#include <functional>
#include <numeric>

namespace fxlens::dtensor {

bool Mesh::isValid() const
{
    std::int64_t ranks = 1;
    for (const std::int64_t size : sizes) {
        if (size < 1 || size > MaxRanks / ranks)
            return false;
        ranks *= size;
    }
    return !sizes.empty() && sizes.size() <= MaxDimensions && devicesPerHost > 0;
}

std::int64_t Mesh::rankCount() const
{
    return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies());
}

Shape Mesh::coordinate(std::int64_t rank) const
{
    Shape result(sizes.size());
    for (std::size_t meshDim = sizes.size(); meshDim-- > 0;) {
        result[meshDim] = rank % sizes[meshDim];
        rank /= sizes[meshDim];
    }
    return result;
}

} // namespace fxlens::dtensor
