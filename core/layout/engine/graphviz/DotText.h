#pragma once

#include "core/layout/engine/Diagram.h"

#include <string>

namespace fxlens::dot {

/// The diagram in the DOT language, with a point for a pixel and a cluster for each frame. It holds sizes and
/// generated names only. Box 3 has the attribute `id=b3`, and link 5 `id=l5`.
[[nodiscard]] std::string describe(const Diagram& diagram, const Column<LinkId, bool>& reversed);

/// Reads what `dot -Tdot` made of `describe(diagram, reversed)`. Throws `Error` if a box is missing from it.
/// A link for which `dot` found no route becomes a straight line.
[[nodiscard]] Drawing readDrawing(std::string_view output, const Diagram& diagram,
                                  const Column<LinkId, bool>& reversed);

} // namespace fxlens::dot
