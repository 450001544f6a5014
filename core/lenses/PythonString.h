#pragma once

#include <string>

namespace fxlens {

/// A Python string literal in printable ASCII. Bytes that are not UTF-8 become some other character.
[[nodiscard]] std::string pythonString(std::string_view text);

} // namespace fxlens
