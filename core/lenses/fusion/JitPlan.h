#pragma once

#include "core/lenses/fusion/Planner.h"

namespace fxlens::fusion {

/// The plan of the TorchScript fuser that `switches` select, of which there must be one. `hasNvFuser` says that
/// nvFuser is on and that the target has it.
[[nodiscard]] Plan planWithJit(const Planner& planner, const Switches& switches, bool hasNvFuser,
                               const std::stop_token& stop);

} // namespace fxlens::fusion
