#pragma once

#include "core/lenses/Lenses.h"

#include <functional>

namespace fxlens {

struct Analysis;

/// The Python that applies the settings, from the part of each lens. `resultOf` gives a lens's result on `graph`, or
/// null without a graph. Throws Error if a version in the settings cannot be read.
[[nodiscard]] std::string pythonScript(const Settings& settings, const GraphInfo& graph,
                                       const std::function<std::shared_ptr<const LensResult>(const Lens&)>& resultOf);
/// The same for the settings and the results of an analysis.
[[nodiscard]] std::string pythonScript(const Analysis& analysis, const GraphInfo& graph);

} // namespace fxlens
