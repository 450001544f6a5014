#pragma once

#include "core/base/Text.h"

#include <algorithm>

namespace fxlens::dynamo {

/// `torch.nn` for `torch.nn.Linear`. Empty for a name without a dot.
[[nodiscard]] constexpr std::string_view ownerOf(std::string_view name)
{
    return contains(name, ".") ? name.substr(0, name.rfind('.')) : "";
}

/// `torch` for `torch.nn.Linear`.
[[nodiscard]] constexpr std::string_view packageOf(std::string_view name)
{
    return name.substr(0, name.find('.'));
}

/// Whether `name` is `space` or lies below it.
[[nodiscard]] constexpr bool isWithin(std::string_view name, std::string_view space)
{
    return consume(name, space) && (name.empty() || name.front() == '.');
}

/// `torch.ops.aten.add` for its overload `torch.ops.aten.add.Tensor`. Empty for any other name.
[[nodiscard]] constexpr std::string_view packetOf(std::string_view name)
{
    return name.starts_with("torch.ops.") && std::count(name.begin(), name.end(), '.') == 4 ? ownerOf(name) : "";
}

/// Whether the text is ASCII identifiers joined by dots. Python would take some of these for keywords.
[[nodiscard]] constexpr bool isDottedName(std::string_view text)
{
    bool atStart = true;
    for (const char c : text) {
        if (c == '.' ? atStart : !isWordChar(c) || (c & 0x80) != 0 || (atStart && isDigit(c)))
            return false;
        atStart = c == '.';
    }
    return !atStart;
}

[[nodiscard]] constexpr bool isGlob(std::string_view pattern)
{
    return pattern.find_first_of("*?") != std::string_view::npos;
}

/// `*` stands for any text, dots included, and `?` for one byte. O(pattern × text).
[[nodiscard]] constexpr bool globMatches(std::string_view pattern, std::string_view text)
{
    std::size_t afterStar = 0;
    std::size_t starEnd = 0;
    std::size_t next = 0;
    for (std::size_t at = 0; at < text.size();) {
        if (next < pattern.size() && pattern[next] == '*') {
            afterStar = ++next;
            starEnd = at;
        } else if (next < pattern.size() && (pattern[next] == '?' || pattern[next] == text[at])) {
            ++next;
            ++at;
        } else if (afterStar > 0) {
            next = afterStar;
            at = ++starEnd;
        } else {
            return false;
        }
    }
    return pattern.find_first_not_of('*', next) == std::string_view::npos;
}

} // namespace fxlens::dynamo
