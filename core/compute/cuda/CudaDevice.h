#pragma once

#include "core/compute/Engine.h"

namespace fxlens::compute {

/// The Thrust engine on the first GPU. Throws EngineError, saying why, if there is none that it can use.
[[nodiscard]] std::unique_ptr<Engine> startCudaEngine();

} // namespace fxlens::compute
