#pragma once

#include "core/io/text/LineCursor.h"

namespace fxlens {

/// Whether a DOT graph starts on the cursor's line. If so, whatever stands before it becomes the cursor's margin.
[[nodiscard]] bool startsDotGraph(LineCursor& cursor);

} // namespace fxlens
