#pragma once

#include "core/compute/Engine.h"

namespace fxlens::compute::test {

/// Prints a table of the CPU engine's times beside those of `cuda`, on inputs of up to `maxEdges` edges.
/// With a null `cuda` it times the CPU alone. Returns whether all results were equal.
[[nodiscard]] bool runBench(Engine* cuda, std::size_t maxEdges);

} // namespace fxlens::compute::test
