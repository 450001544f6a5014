#pragma once

#include "core/io/trace/Records.h"

namespace fxlens {

/// What a trace tells besides its graphs.
struct TraceEvents {
    std::vector<Notice> notices; ///< Graph breaks and recompilations, and the records about them that are damaged.
    std::string torchVersion;
};

[[nodiscard]] TraceEvents readTraceEvents(const std::vector<Record>& records, const ReadJob& job);

} // namespace fxlens
