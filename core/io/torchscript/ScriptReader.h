#pragma once

#include "core/graph/Document.h"
#include "core/io/text/LineCursor.h"

namespace fxlens {

/// Whether printed TorchScript IR starts on the cursor's line.
[[nodiscard]] bool startsScriptGraph(LineCursor& cursor);

/// Reads that graph, and leaves the cursor after it. Blocks and fusion groups become nested graphs.
/// A diff of two graphs gives both. What stands before each line becomes the margin.
/// If the text is cut off, shortened or without its header, keeps the nodes that are whole and adds a notice. Throws
/// Error for a damaged line.
[[nodiscard]] Document readScriptGraph(LineCursor& cursor);

} // namespace fxlens
