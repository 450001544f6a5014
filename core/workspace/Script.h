#pragma once

#include "core/settings/Settings.h"

namespace fxlens {

struct Analysis;
struct ShardingResult;

/// The Python that applies the settings: the version guard, then the allowlist edits. The torch that made `graph`
/// picks the rule set if the settings name none. Throws Error if a version in the settings cannot be read.
/// A sharding plan comes last. With `sharding`, its result on the graph, it uses `parallelize_module` where it can.
[[nodiscard]] std::string pythonScript(const Settings& settings, const GraphInfo& graph = {},
                                       const ShardingResult* sharding = nullptr);
/// The same for the settings and the results of an analysis.
[[nodiscard]] std::string pythonScript(const Analysis& analysis, const GraphInfo& graph);

} // namespace fxlens
