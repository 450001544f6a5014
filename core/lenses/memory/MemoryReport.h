#pragma once

#include "core/lenses/memory/MemoryLens.h"

namespace fxlens::memory {

/// The sentences of `MemoryResult::leftOut`, for a result that has all else.
[[nodiscard]] std::vector<std::string> describeLeftOut(const MemoryResult& result);
/// The summary, findings and marks for a result.
[[nodiscard]] Report reportOn(const std::shared_ptr<const MemoryResult>& result, const Settings& settings);

} // namespace fxlens::memory
