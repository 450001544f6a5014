#include "core/io/onnx/OnnxText.h"

#include "core/io/NoGraph.h"
#include "core/io/text/LogStreams.h"

namespace fxlens {

void refusePrintedOnnx(std::string_view text)
{
    for (const std::string_view mark : {"ir_version:", "ir_version=", "op_type: \"", "\"opType\":", "[FLOAT, ",
                                        "[FLOAT16, ", "[INT64, ", ") => (float", "\"<FLOAT,"}) {
        if (containsInLongText(text, mark))
            throw NoGraph("it is an ONNX model printed as text, which fxlens does not read; open the .onnx file, or "
                          "write one with onnx.save(model, \"model.onnx\")");
    }
}

} // namespace fxlens
