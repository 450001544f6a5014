#pragma once

#include "core/groups/passes/Draft.h"

namespace fxlens::grouping {

/// For each place in the program's order, the module that a node is known to lie in, or an invalid id.
/// Known are the nodes that call a module or use its parameters, and those around them that do the same layer's work.
[[nodiscard]] std::vector<ModuleId> findAnchors(Draft& draft, Position end);

} // namespace fxlens::grouping
