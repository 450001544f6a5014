#pragma once

#include "core/io/ReadJob.h"
#include "core/io/Twins.h"

namespace fxlens {

/// Reads a text that is one graph file and nothing else, taking from `twins` each list of nodes that an earlier file
/// had too. Only what lies around those lists is parsed. Nullopt for any other text, and for a file with an error.
[[nodiscard]] std::optional<Document> readGraphFileWithTwins(std::string_view text, Twins& twins, const ReadJob& job);

} // namespace fxlens
