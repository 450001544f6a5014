#pragma once

#include "core/layout/engine/Diagram.h"

#include <stop_token>

namespace fxlens {

/// Draws the diagram in ranks from top to bottom.
///
/// Every route leaves the bottom of a box, ends going straight down into the top of a box, and keeps clear of other
/// boxes, of titles and of frames that hold neither end. A link that closes a cycle turns round and runs upward.
/// The same diagram always gives the same drawing. Near-linear, iterative. Throws `Cancelled` when stopped.
[[nodiscard]] Drawing layOutLayered(const Diagram& diagram, const std::stop_token& stop = {});

} // namespace fxlens
