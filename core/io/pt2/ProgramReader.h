#pragma once

#include "core/graph/Document.h"
#include "core/io/ReadJob.h"

namespace fxlens {

/// Reads the JSON of one ExportedProgram, in any schema from torch 2.1 on, and appends its graphs to `document`.
/// As in the archive, there are no `getitem` or `get_attr` nodes: a node has all its results.
void readProgram(std::string_view json, std::string_view name, Document& document, const ReadJob& job);

} // namespace fxlens
