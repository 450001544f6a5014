#pragma once

#include "core/graph/Graph.h"

namespace fxlens {

/// Reads `model.py:12`.
[[nodiscard]] std::optional<Frame> parsePlace(std::string_view place);

/// Reads `File "model.py", line 12, in forward`, wherever it stands in the line.
[[nodiscard]] std::optional<Frame> parseFrameLine(std::string_view line);

/// The frames of a Python traceback with their code, outermost first.
/// Frames in code that FX generated are left out, unless there are no others: no file holds that code.
[[nodiscard]] std::vector<Frame> parseTraceback(std::string_view text);

} // namespace fxlens
