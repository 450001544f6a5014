#pragma once

#include "core/torch/dtensor/Propagator.h"

namespace fxlens::test {

/// Propagates the last call of a graph, with the shapes and placements that the graph gives its inputs.
[[nodiscard]] dtensor::Outcome propagateLastCall(const Graph& graph, dtensor::Propagator& propagator);

/// `R S(0)`, or `-` for none.
[[nodiscard]] std::string textOf(dtensor::PlacementSpan placements);
/// `all_gather@0:512 all_reduce@1:64`
[[nodiscard]] std::string textOf(const std::vector<dtensor::Collective>& collectives);
/// `S(0) R, R R | all_gather@0:512`, or `refused`, `no rule` or `unknown`.
[[nodiscard]] std::string textOf(const dtensor::Outcome& outcome);

} // namespace fxlens::test
