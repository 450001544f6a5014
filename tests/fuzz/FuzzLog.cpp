#include "core/base/Text.h"
#include "core/io/Open.h"
#include "core/io/trace/Records.h"
#include "tests/fuzz/Harness.h"

#include <cstdlib>

using namespace fxlens;

namespace {

/// What is kept of a text that comes in pieces of this size, and the lines of its parts.
std::string keptOf(std::string_view bytes, std::size_t pieceBytes)
{
    InputFile file = InputFile::ofText(bytes, pieceBytes);
    std::string kept;
    const Trace trace = splitIntoRecords(file, kept, {});
    std::string lines = std::to_string(trace.cutOffLine);
    for (const Record& record : trace.records)
        lines += " " + std::to_string(record.line);
    for (const Passage& passage : trace.otherText)
        lines += " " + std::to_string(passage.firstLine);
    return kept + lines;
}

} // namespace

/// Traces and logs, and the choice between all the text formats. Where the pieces end must make no difference, but for
/// no-break spaces, which stay from the piece on that holds a graph file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    return fuzz::check(data, size, [](std::string_view bytes) {
        if (!contains(bytes, "\xA0") && keptOf(bytes, 1 + bytes.size() % 97) != keptOf(bytes, InputFile::PieceBytes))
            std::abort();
        return openText(bytes, "input");
    });
}
