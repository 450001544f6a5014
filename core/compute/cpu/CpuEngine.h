#pragma once

#include "core/compute/Engine.h"

namespace fxlens::compute {

[[nodiscard]] std::unique_ptr<Engine> makeCpuEngine();

} // namespace fxlens::compute
