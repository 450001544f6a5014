#include "core/io/json/JsonReader.h"
#include "tests/fuzz/Harness.h"

using namespace fxlens;

/// The graph file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    return fuzz::check(data, size,
                       [](std::string_view bytes) { return fuzz::readLines(bytes, startsJsonObject, readJsonGraphs); });
}
