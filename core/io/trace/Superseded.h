#pragma once

#include "core/graph/Document.h"

namespace fxlens {

/// Sets `abandoned` on the graphs of an attempt that a later attempt at its compilation follows directly. Linear.
void markAbandonedAttempts(std::span<Graph> graphs);

/// Sorts the files that were opened together into runs of their job, sets `runsAgo`, and adds a notice if there are
/// several. Traces are placed by their clocks. Any other file joins the latest run that lacks its compilations, the
/// newest file first, and what is only a copy last. It marks abandoned attempts too. O(n log n) in the graphs.
void tellRunsApart(Document& document);
/// Whether it is one of the notices that `tellRunsApart` adds.
[[nodiscard]] bool isAboutRuns(const Notice& notice);

} // namespace fxlens
