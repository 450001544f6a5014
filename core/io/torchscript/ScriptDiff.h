#pragma once

#include "core/io/text/LineCursor.h"

#include <array>

namespace fxlens::script {

/// If the graph whose header is at `column` of the cursor's line is a diff of two, as in the error of
/// `torch.jit.trace`, takes it. The first stream has the common lines and those marked `-`, the second the common ones
/// and those marked `+`.
[[nodiscard]] std::optional<std::array<LogStream, 2>> takeDiff(LineCursor& cursor, std::size_t column);

} // namespace fxlens::script
