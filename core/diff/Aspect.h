#pragma once

#include <cstddef>
#include <cstdint>

namespace fxlens {

/// What can differ between two nodes that stand for each other.
enum class Aspect : std::uint8_t { Operator, Argument, Input, Shape, Dtype, Device, Placement, Order };
constexpr std::size_t AspectCount = 8;

} // namespace fxlens
