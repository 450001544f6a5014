#pragma once

#include "core/lenses/allowlist/AllowlistLens.h"

namespace fxlens::dynamo {

/// Puts a result into words and marks. Only rejected edits are warnings: a break that the user asks for is a note.
[[nodiscard]] Report reportOf(const Graph& graph, const std::shared_ptr<const AllowlistResult>& result);

} // namespace fxlens::dynamo
