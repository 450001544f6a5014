#pragma once

#include "core/graph/Document.h"
#include "core/io/text/LineCursor.h"

namespace fxlens {

/// Whether printed TorchScript IR starts on the cursor's line. If so, whatever stands before it becomes the margin.
[[nodiscard]] bool startsScriptGraph(LineCursor& cursor);

/// Reads that graph, and leaves the cursor after it. Blocks and fusion groups become nested graphs.
/// If the text is cut off, keeps the nodes that are whole and adds a notice. Throws Error for a damaged line.
[[nodiscard]] Document readScriptGraph(LineCursor& cursor);

} // namespace fxlens
