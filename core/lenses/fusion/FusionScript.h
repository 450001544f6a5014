#pragma once

#include "core/lenses/LensRow.h"

namespace fxlens {

/// The Python that sets a fuser's switches.
/// What some versions of torch lack is guarded, so that the script runs on each. Only checked names and values enter
/// the code: any other setting throws Error.
[[nodiscard]] ScriptPart fusionScript(const FusionSettings& settings);

} // namespace fxlens
