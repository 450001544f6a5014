#pragma once

#include "core/settings/FusionSettings.h"

#include <string>
#include <vector>

namespace fxlens {

/// The Python that sets a fuser's switches.
struct FusionScript {
    std::vector<std::string> imports; ///< Whole lines without their line feed, the standard library's first.
    std::string statements;           ///< Each line ends in a line feed. Empty if there is nothing to set.
};

/// What some versions of torch lack is guarded, so that the script runs on each. Only checked names and values enter
/// the code: any other setting throws Error.
[[nodiscard]] FusionScript fusionScript(const FusionSettings& settings);

} // namespace fxlens
