#pragma once

#include "core/layout/engine/Diagram.h"

#include <stop_token>

namespace fxlens {

/// Has Graphviz's `dot` draw the diagram, in a child process. It may take minutes on a large one.
///
/// Throws `Error` if `dot` is missing or fails. When stopped, kills the child and throws `Cancelled`.
[[nodiscard]] Drawing layOutWithDot(const Diagram& diagram, const std::stop_token& stop = {});

} // namespace fxlens
