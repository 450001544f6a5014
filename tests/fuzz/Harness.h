#pragma once

#include "core/graph/Document.h"
#include "core/io/text/LineCursor.h"

namespace fxlens::fuzz {

/// Runs a reader on the fuzzer's bytes. It may throw Error and nothing else, and what it reads must survive the graph
/// file. Aborts otherwise. Returns what LLVMFuzzerTestOneInput must.
int check(const std::uint8_t* data, std::size_t size, Document (*read)(std::string_view bytes));

/// Calls `read` on each line of a text for which `starts` holds.
[[nodiscard]] Document readLines(std::string_view text, bool (*starts)(LineCursor&), Document (*read)(LineCursor&));

} // namespace fxlens::fuzz
