#pragma once

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace fxlens {

/// Runs `command`, a program on the PATH and its arguments, without a shell. Feeds it `input` and returns its output.
///
/// Throws `Error` if the program cannot start or fails, with the first line of its complaint, and `Cancelled` when
/// stopped. The child is gone by the time this returns or throws, and ends if this process does. Raises no SIGPIPE.
[[nodiscard]] std::string runFilter(std::vector<std::string> command, std::string_view input,
                                    const std::stop_token& stop);

} // namespace fxlens
