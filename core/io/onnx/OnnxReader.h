#pragma once

#include "core/graph/Document.h"
#include "core/io/InputFile.h"

namespace fxlens {

/// Reads an ONNX model without loading its weights or looking for external data.
/// Initializers become placeholders, attributes keyword arguments, and subgraphs and functions nested graphs.
[[nodiscard]] Document readOnnx(const File& file, const ReadJob& job);

} // namespace fxlens
