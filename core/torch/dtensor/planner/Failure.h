#pragma once

#include "core/torch/dtensor/Redistribution.h"

namespace fxlens::dtensor {

/// Unwinds a plan or a rule that has no answer. The public functions catch it.
struct Failure {
    Status status = Status::Unknown;
    std::string reason;
};

/// DTensor raises an exception here.
[[noreturn]] void refuse(std::string_view reason);
/// What DTensor does here is not known.
[[noreturn]] void giveUp(std::string_view reason);

/// Gives up on a negative size, and on a product that leaves no room for bytes and padding in 64 bits.
[[nodiscard]] std::int64_t product(Sizes sizes);

} // namespace fxlens::dtensor
