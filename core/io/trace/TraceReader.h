#pragma once

#include "core/io/trace/Records.h"

namespace fxlens {

class Twins;

/// The graphs, graph breaks and recompilations in the records of a trace. A graph is named after its record's kind.
/// A damaged record becomes a notice, so that the rest still opens. Large traces are read on several threads.
/// `twins` may be null.
[[nodiscard]] Document readTrace(const std::vector<Record>& records, const ReadJob& job, Twins* twins);

} // namespace fxlens
