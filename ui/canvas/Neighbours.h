#pragma once

#include "core/layout/view/Layout.h"

namespace fxlens {

enum class Direction : std::uint8_t { Up, Down, Left, Right };

/// Where an arrow key leads from a box: up to the nearest of its inputs, down to the nearest of its users, and
/// sideways to the nearest box on that side. From a frame, down leads to the first box inside, and up to what
/// that one takes in. Invalid if there is nowhere to go.
[[nodiscard]] BoxId neighbourOf(const Layout& layout, BoxId box, Direction direction);

/// Where the keys start: the topmost box in an area, or else the first of all.
[[nodiscard]] BoxId firstBoxIn(const Layout& layout, const Rect& area);

} // namespace fxlens
