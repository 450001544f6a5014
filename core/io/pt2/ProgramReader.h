#pragma once

#include "core/graph/Document.h"
#include "core/io/ReadJob.h"

namespace fxlens {

/// Where a parameter, buffer or constant lies in a storage that it shares with another.
struct StoredAt {
    std::string storage;
    std::int64_t offset = 0;
};
/// By dotted path.
using TiedWeights = std::map<std::string, StoredAt, std::less<>>;

/// Reads the JSON of one ExportedProgram, in any schema from torch 2.1 on, and appends its graphs to `document`.
/// As in the archive, there are no `getitem` or `get_attr` nodes: a node has all its results.
void readProgram(std::string_view json, std::string_view name, Document& document, const ReadJob& job,
                 const TiedWeights& tied = {});

} // namespace fxlens
