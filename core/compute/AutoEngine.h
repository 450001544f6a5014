#pragma once

#include "core/compute/Engine.h"

#include <functional>

namespace fxlens::compute {

/// The work in one pass from which CUDA is used: edges, tensors, or tensors times variants.
/// It is an estimate, not a measured crossover. docs/internals/gpu.md gives the reasoning.
constexpr std::size_t CudaThreshold = 30'000'000;

/// An engine that runs passes below `threshold` on the CPU, and calls `startCuda` when it first meets a larger one.
/// After an EngineError it repeats the pass on the CPU and stays there. Its name is `cuda` while that engine is in use.
[[nodiscard]] std::unique_ptr<Engine> makeAutoEngine(std::function<std::unique_ptr<Engine>()> startCuda,
                                                     std::size_t threshold = CudaThreshold);

} // namespace fxlens::compute
