#include "core/io/torchscript/ScriptDiff.h"

#include "core/base/Text.h"
#include "core/io/torchscript/ScriptLine.h"

namespace fxlens::script {

std::optional<std::array<LogStream, 2>> takeDiff(LineCursor& cursor, std::size_t column)
{
    const std::string_view before = cursor.text().substr(0, column);
    const std::size_t last = before.find_last_not_of(" \t");
    const bool headerMarked = last != std::string_view::npos && (before[last] == '-' || before[last] == '+');
    LineCursor ahead = cursor;
    ahead.setMargin(headerMarked ? last : column);

    std::array<LogStream, 2> sides;
    bool differ = false;
    for (; !ahead.atEnd(); ahead.advance()) {
        std::string_view text = trimmed(ahead.text());
        if (text.starts_with('?')) // ndiff points at the characters that changed
            continue;
        const bool minus = !text.starts_with("->") && consume(text, "-");
        const bool plus = !minus && consume(text, "+");
        text = trimmed(text);
        const bool first = (!plus && sides[0].lines.empty()) || (!minus && sides[1].lines.empty());
        if (first ? !text.starts_with("graph(") : !isRow(text) && !text.starts_with("with ") && !isElision(text))
            break;
        differ = differ || minus || plus;
        for (const std::size_t side : {0, 1}) {
            if (side == 0 ? plus : minus)
                continue;
            sides[side].lines.push_back(
                {text.data(), static_cast<std::uint32_t>(text.size()), static_cast<std::uint32_t>(ahead.number())});
            sides[side].endsMidLine = ahead.mayBeCut();
        }
    }
    if (!differ || sides[0].lines.empty() || sides[1].lines.empty())
        return std::nullopt;
    cursor.seek(ahead.position());
    return sides;
}

} // namespace fxlens::script
