#include "core/io/text/Brackets.h"

#include "core/base/Text.h"

#include <algorithm>

namespace fxlens {

std::size_t findOutsideBrackets(std::string_view text, char wanted)
{
    std::size_t depth = 0;
    char quote = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if (quote != 0) {
            at += c == '\\';
            quote = c == quote ? '\0' : quote;
        } else if (depth == 0 && c == wanted) {
            return at;
        } else if (c == '"' || c == '\'') {
            quote = c;
        } else if (c == '(' || c == '[' || c == '{') {
            ++depth;
        } else if (depth > 0 && (c == ')' || c == ']' || c == '}')) {
            --depth;
        }
    }
    return text.size();
}

std::string_view takeItem(std::string_view& text, char separator)
{
    const std::size_t end = findOutsideBrackets(text, separator);
    const std::string_view item = text.substr(0, end);
    text.remove_prefix(std::min(end + 1, text.size()));
    return trimmed(item);
}

} // namespace fxlens
