#pragma once

#include "core/io/text/LineCursor.h"

#include <functional>

struct Agraph_s;

namespace fxlens {

/// Has cgraph parse the graphs that start on the cursor's line, and calls `use` on each while it exists.
/// Leaves the cursor after them. cgraph's state is global, so calls from different threads take turns.
void parseDot(LineCursor& cursor, const std::function<void(Agraph_s*)>& use);

} // namespace fxlens
