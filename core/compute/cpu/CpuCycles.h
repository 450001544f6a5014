#pragma once

#include "core/compute/Engine.h"

namespace fxlens::compute {

/// Engine::cyclicComponents on the CPU.
[[nodiscard]] Components cyclicComponentsOnCpu(const Edges& edges);

} // namespace fxlens::compute
