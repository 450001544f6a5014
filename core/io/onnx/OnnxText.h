#pragma once

#include <string_view>

namespace fxlens {

/// Throws NoGraph, with advice, if the text holds an ONNX model as protobuf, `onnx.printer`, `printable_graph` or
/// PyTorch's exporter prints it. None of those is read.
void refusePrintedOnnx(std::string_view text);

} // namespace fxlens
