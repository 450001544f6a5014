#pragma once

#include "core/layout/engine/Diagram.h"

#include <stop_token>

namespace fxlens::layered {

/// Draws each scope alone, innermost first, and puts the drawings together.
/// Links from one box share their ports, and so their route up to where they part.
[[nodiscard]] Drawing drawFrames(const Diagram& diagram, const std::stop_token& stop);

} // namespace fxlens::layered
