#include "core/io/dot/DotReader.h"
#include "tests/fuzz/Harness.h"

using namespace fxlens;

/// DOT, and the labels of FxGraphDrawer.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    return fuzz::check(data, size,
                       [](std::string_view bytes) { return fuzz::readLines(bytes, startsDotGraph, readDotGraphs); });
}
