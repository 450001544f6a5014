#pragma once

#include "core/settings/TargetSettings.h"

#include <vector>

namespace fxlens {

/// Python that checks the versions it runs on.
struct VersionGuard {
    std::vector<std::string> imports; ///< Whole lines without their line feed, the standard library's first.
    std::string statements;           ///< Each line ends in a line feed.
};

/// A guard that raises RuntimeError outside the minimum and maximum, and warns on another series of torch or Python
/// than the target's. Both parts are empty if no version is set. Only normal spellings of versions enter the code:
/// any setting that is not a version throws Error.
[[nodiscard]] VersionGuard versionGuardScript(const TargetSettings& target);

} // namespace fxlens
