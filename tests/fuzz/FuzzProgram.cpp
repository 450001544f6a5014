#include "core/io/pt2/ProgramReader.h"
#include "tests/fuzz/Harness.h"

using namespace fxlens;

/// The JSON in a .pt2 archive.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    return fuzz::check(data, size, [](std::string_view bytes) {
        Document document;
        readProgram(bytes, "model", document, {});
        return document;
    });
}
