#pragma once

#include "core/graph/Document.h"

namespace fxlens {

/// The files to read under a folder, at any depth, with numbers in their names in numeric order.
/// Leaves out the copies of graphs that TORCH_COMPILE_DEBUG and tlparse write. Throws Error if it cannot be listed.
/// A folder within it that cannot be listed stands among the files, so that reading it says why.
[[nodiscard]] std::vector<std::string> filesToRead(const std::string& folder);

/// Fills in the rank, compile id and stage that TORCH_COMPILE_DEBUG and tlparse put in a file's path.
void describeFromPath(const std::string& path, GraphInfo& info);

/// Puts the graphs in order of rank. Within a rank they keep their order.
void sortByRank(Document& document);

} // namespace fxlens
