#pragma once

#include <string>
#include <vector>

namespace fxlens {

/// Runs a program with this one's streams, terminal and environment, passes signals on to it, and returns its status
/// as `waitpid` gives it. Those signals stay blocked afterwards. Throws Error if it cannot be started.
[[nodiscard]] int runInForeground(std::vector<std::string> command);

/// Ends this process in the way that such a status tells of: with the same code, or by the same signal.
[[noreturn]] void endAs(int status);

} // namespace fxlens
