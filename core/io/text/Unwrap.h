#pragma once

#include <optional>
#include <string>

namespace fxlens {

/// The text with the lines joined again that a terminal or a mail program broke at some width, in the middle of a
/// word or at a blank. Lines keep their numbers. Nullopt if no row of a graph seems to be broken. Linear.
///
/// This is a guess, so it is for text that does not read well as it is.
[[nodiscard]] std::optional<std::string> unwrapped(std::string_view text);

} // namespace fxlens
