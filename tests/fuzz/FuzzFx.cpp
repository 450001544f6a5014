#include "core/io/fx/FxReader.h"
#include "tests/fuzz/Harness.h"

using namespace fxlens;

/// FX's code, listing and table.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    return fuzz::check(data, size, [](std::string_view bytes) {
        return fuzz::readLines(
            bytes, [](LineCursor&) { return true; },
            [](LineCursor& cursor) {
                Document document;
                FxReader reader(cursor, document);
                while (!cursor.atEnd())
                    reader.step();
                reader.flush();
                return document;
            });
    });
}
