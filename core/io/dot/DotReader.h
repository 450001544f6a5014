#pragma once

#include "core/graph/Document.h"
#include "core/io/dot/DotHeader.h"

namespace fxlens {

/// Reads the DOT graph that starts on the cursor's line, and leaves the cursor after it.
/// Clusters become modules. A node's label becomes its target, unless `FxGraphDrawer` wrote fields into it.
[[nodiscard]] Document readDotGraphs(LineCursor& cursor);

} // namespace fxlens
