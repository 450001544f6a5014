#include "core/io/text/Traceback.h"

#include "core/base/Text.h"

#include <algorithm>

namespace fxlens {

std::optional<Frame> parsePlace(std::string_view place)
{
    const auto line = toInteger(afterLast(place, ':'));
    if (!line || *line < 0 || !contains(place, ":"))
        return std::nullopt;
    return Frame{.file = std::string(place.substr(0, place.rfind(':'))), .line = *line};
}

std::optional<Frame> parseFrameLine(std::string_view line)
{
    constexpr std::string_view FileMark = "File \"";
    constexpr std::string_view LineMark = "\", line ";
    const std::size_t start = line.find(FileMark);
    if (start == std::string_view::npos)
        return std::nullopt;
    line = trimmed(line.substr(start + FileMark.size()));
    const std::size_t end = line.find(LineMark);
    if (end == std::string_view::npos)
        return std::nullopt;
    Frame frame{.file = std::string(line.substr(0, end))};
    line.remove_prefix(end + LineMark.size());
    const std::string_view number = line.substr(0, line.find(','));
    frame.line = std::max<std::int64_t>(toInteger(number).value_or(0), 0);
    line.remove_prefix(number.size());
    if (consume(line, ", in "))
        frame.function = line.substr(0, line.find(','));
    return frame;
}

std::vector<Frame> parseTraceback(std::string_view text)
{
    std::vector<Frame> frames;
    bool codeIsNext = false;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
        const std::string_view line = trimmed(text.substr(0, end));
        text.remove_prefix(end);
        std::optional<Frame> frame = line.starts_with("File ") ? parseFrameLine(line) : std::nullopt;
        if (frame)
            frames.push_back(std::move(*frame));
        else if (codeIsNext)
            frames.back().code = line;
        codeIsNext = frame.has_value();
    }
    const auto generated = [](const Frame& frame) { return frame.file.starts_with("<eval_with_key>"); };
    if (!std::all_of(frames.begin(), frames.end(), generated))
        std::erase_if(frames, generated);
    return frames;
}

} // namespace fxlens
