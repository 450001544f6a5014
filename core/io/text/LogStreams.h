#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fxlens {

/// A line that is not blank, without the blanks at its end and without PyTorch's log prefix.
struct Line {
    const char* start = nullptr;
    std::uint32_t length = 0;
    std::uint32_t number = 0; ///< In the whole file, from 1.

    [[nodiscard]] std::string_view text() const { return {start, length}; }
};

/// The lines that one process wrote. They point into the text that was split.
struct LogStream {
    std::optional<std::int64_t> rank;
    std::vector<Line> lines;
    /// Where the compile id of the log prefix changes: an index into `lines`, and the id from there on, with
    /// its attempt: `0/1_2`.
    std::vector<std::pair<std::size_t, std::string_view>> compileIds;
    bool endsMidLine = false; ///< The file ends in this stream's last line, without a line break.
};

/// Whole lines of a file.
struct Passage {
    std::string_view text;
    std::size_t firstLine = 1;
};

/// Removes a byte order mark and ANSI escape sequences, and makes line feeds of line breaks that are all carriage
/// returns. Lines keep their numbers. It leaves alone the whole lines before `start`.
void removeTerminalCodes(std::string& text, std::size_t start = 0);

/// Makes spaces of the no-break spaces that text has when it is copied from a web page or a chat.
void replaceNoBreakSpaces(std::string& text, std::size_t start);

/// Sorts the lines of a log by the process that wrote them, in order of rank. Plain text is one stream.
[[nodiscard]] std::vector<LogStream> splitIntoStreams(const Passage& passage);

/// Whether a line has the prefix of PyTorch's logger, perhaps behind a margin.
[[nodiscard]] bool hasLogPrefix(std::string_view line);

/// As `contains`, and faster where the first character of `part` is common.
[[nodiscard]] bool containsInLongText(std::string_view text, std::string_view part);

} // namespace fxlens
