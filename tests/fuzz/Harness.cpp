#include "tests/fuzz/Harness.h"

#include "core/base/Error.h"
#include "core/io/Open.h"
#include "core/io/json/JsonWriter.h"

#include <cstdlib>

namespace fxlens::fuzz {
namespace {

std::string graphFileOf(const Document& document)
{
    std::string text;
    writeGraphFile(document, [&](std::string_view piece) { text += piece; });
    return text;
}

} // namespace

int check(const std::uint8_t* data, std::size_t size, Document (*read)(std::string_view bytes))
{
    Document document;
    try {
        document = read({reinterpret_cast<const char*>(data), size});
    } catch (const Error&) {
        return 0;
    }
    for (Notice& notice : document.notices)
        notice.file = "input";
    const std::string written = graphFileOf(document);
    // Bytes that are not UTF-8 are written as U+FFFD, which can make two names one.
    if (!document.graphs.empty() && !contains(written, "\uFFFD") && graphFileOf(openText(written, "input")) != written)
        std::abort();
    return 0;
}

Document readLines(std::string_view text, bool (*starts)(LineCursor&), Document (*read)(LineCursor&))
{
    const ReadJob job;
    Document document;
    for (const LogStream& stream : splitIntoStreams({text})) {
        for (LineCursor cursor(stream, job); !cursor.atEnd();) {
            if (starts(cursor))
                document.append(read(cursor));
            else
                cursor.advance();
        }
    }
    return document;
}

} // namespace fxlens::fuzz
