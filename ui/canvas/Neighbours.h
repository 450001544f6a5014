#pragma once

#include "core/layout/view/Layout.h"

namespace fxlens {

enum class Direction : std::uint8_t { Up, Down, Left, Right };

/// Where an arrow key leads from a box: up to the nearest of its inputs, down to the nearest of its users, and
/// sideways to the nearest box on that side. From a frame, or from no box, it leads to the first box inside.
/// Invalid if there is nowhere to go.
[[nodiscard]] BoxId neighbourOf(const Layout& layout, BoxId box, Direction direction);

} // namespace fxlens
