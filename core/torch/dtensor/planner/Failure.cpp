#include "core/torch/dtensor/planner/Failure.h"

namespace fxlens::dtensor {

void refuse(std::string_view reason)
{
    throw Failure{Status::Refused, std::string(reason)};
}

void giveUp(std::string_view reason)
{
    throw Failure{Status::Unknown, std::string(reason)};
}

std::int64_t product(Sizes sizes)
{
    constexpr std::int64_t Limit = std::int64_t{1} << 58;
    std::int64_t result = 1;
    bool empty = false;
    for (const std::int64_t size : sizes) {
        if (size < 0)
            giveUp("a size is negative");
        if (size > Limit / result)
            giveUp("a tensor is too large");
        empty |= size == 0;
        result *= size == 0 ? 1 : size;
    }
    return empty ? 0 : result;
}

} // namespace fxlens::dtensor
