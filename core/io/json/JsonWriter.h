#pragma once

#include "core/graph/Document.h"

#include <functional>

namespace fxlens {

/// Writes a document as a graph file, one node to a line, by handing pieces of text to `write`.
void writeGraphFile(const Document& document, const std::function<void(std::string_view)>& write);

} // namespace fxlens
