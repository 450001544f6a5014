#pragma once

#include "core/torch/inductor/Nest.h"

namespace fxlens::inductor {

/// Drops the steps that nothing needs, and fuses the rest as Inductor's scheduler does: in rounds, the pairs that save
/// most memory traffic first, and never across a path that leaves a pair and comes back. The result is in an order in
/// which it can run.
[[nodiscard]] std::vector<Nest> schedule(Program& program, const Config& config, const std::stop_token& stop);

} // namespace fxlens::inductor
