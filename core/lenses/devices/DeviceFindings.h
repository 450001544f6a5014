#pragma once

#include "core/lenses/devices/DevicesLens.h"

namespace fxlens {

/// Puts a result into words, warnings first. What one source line does in every layer is one finding.
[[nodiscard]] std::vector<Finding> deviceFindings(const Graph& graph, const Operators& operators,
                                                  const DevicesResult& result, std::span<const Sync> syncs);

} // namespace fxlens
