#pragma once

#include "core/base/Text.h"

#include <algorithm>

namespace fxlens {

/// `word` as a POSIX shell must be given it.
[[nodiscard]] inline std::string shellWord(const std::string& word)
{
    if (std::ranges::all_of(word, [](char c) { return isWordChar(c) || contains("-=,.:/", {&c, 1}); }))
        return word;
    std::string quoted = "'";
    for (const char c : word)
        quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
    return quoted + "'";
}

} // namespace fxlens
