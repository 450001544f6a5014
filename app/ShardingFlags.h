#pragma once

#include "app/Commands.h"

namespace fxlens {

/// Applies `--plan`, then `--mesh`, then each `--preset`, and `--compare`. Presets go by the names in `graph`, or else
/// in the main graph. Throws Error.
[[nodiscard]] ShardingSettings withFlags(ShardingSettings settings, const ShardingFlags& flags,
                                         const Document& document, std::optional<std::size_t> graph);

} // namespace fxlens
