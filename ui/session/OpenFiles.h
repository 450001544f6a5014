#pragma once

#include <string>
#include <vector>

namespace fxlens {

class Session;

/// The files and folders that a session has read, those of a comparison too. No output may replace them.
[[nodiscard]] std::vector<std::string> inputsOf(const Session& session);

} // namespace fxlens
