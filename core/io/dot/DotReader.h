#pragma once

#include "core/graph/Document.h"
#include "core/io/text/LineCursor.h"

namespace fxlens {

/// Reads the DOT graph that starts on the cursor's line, and leaves the cursor after it.
/// Clusters become modules. A node's label becomes its target, unless `FxGraphDrawer` wrote fields into it.
[[nodiscard]] Document readDotGraphs(LineCursor& cursor);

/// Whether a DOT graph starts on the cursor's line. If so, whatever stands before it becomes the cursor's margin.
[[nodiscard]] bool startsDotGraph(LineCursor& cursor);

} // namespace fxlens
