#pragma once

#include "core/graph/Document.h"
#include "core/io/text/LineCursor.h"

namespace fxlens {

/// The version of the graph file that this release writes, and the newest that it reads.
constexpr int GraphFileVersion = 1;

/// How a graph's `runs_end` spells each RecordedRuns::End.
constexpr std::string_view RunsEndNames[] = {"whole", "unfinished", "cut"};

/// Whether a JSON object starts on the cursor's line. If so, whatever stands before it becomes the cursor's margin.
[[nodiscard]] bool startsJsonObject(LineCursor& cursor);

/// Reads the graph file that starts on the cursor's line, and leaves the cursor after it.
/// Nodes are taken one at a time, so the file is never in memory as a tree.
[[nodiscard]] Document readJsonGraphs(LineCursor& cursor);

} // namespace fxlens
