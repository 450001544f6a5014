#include "core/io/Open.h"
#include "tests/fuzz/Harness.h"

using namespace fxlens;

/// Traces and logs, and the choice between all the text formats.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    return fuzz::check(data, size, [](std::string_view bytes) { return openText(std::string(bytes), "input"); });
}
