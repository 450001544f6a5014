#pragma once

#include "core/lenses/LensRow.h"

namespace fxlens {

/// A guard that raises RuntimeError outside the minimum and maximum, and warns on another series of torch or Python
/// than the target's. Both parts are empty if no version is set. Only normal spellings of versions enter the code:
/// any setting that is not a version throws Error.
[[nodiscard]] ScriptPart versionGuardScript(const TargetSettings& target);

} // namespace fxlens
