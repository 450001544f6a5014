#pragma once

#include "core/compute/Engine.h"

namespace fxlens::compute {

/// The engine on Thrust's device back end: CUDA in the program, and plain C++ in the tests that need no GPU.
[[nodiscard]] std::unique_ptr<Engine> makeThrustEngine();

} // namespace fxlens::compute
