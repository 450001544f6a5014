#pragma once

#include "core/lenses/memory/MemoryLens.h"

namespace fxlens {

/// Prints what `fxlens memory` says under a graph's peak: the verdict, the work, and each symbol.
void printMemoryDetails(const MemoryResult& result, compute::Engine& engine);

} // namespace fxlens
