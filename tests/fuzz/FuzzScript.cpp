#include "core/io/torchscript/ScriptReader.h"
#include "tests/fuzz/Harness.h"

using namespace fxlens;

/// Printed TorchScript IR.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    return fuzz::check(
        data, size, [](std::string_view bytes) { return fuzz::readLines(bytes, startsScriptGraph, readScriptGraph); });
}
