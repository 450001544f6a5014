#pragma once

#include "core/layout/engine/Diagram.h"

#include <string>

namespace fxlens::dot {

/// Reads what `dot -Tdot` made of `describe(diagram, reversed)`. Throws `Error` if a box is missing from it.
/// A link for which `dot` found no route becomes a straight line.
[[nodiscard]] Drawing readDrawing(std::string_view output, const Diagram& diagram,
                                  const Column<LinkId, bool>& reversed);

} // namespace fxlens::dot
