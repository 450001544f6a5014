#pragma once

#include <map>
#include <string>

namespace fxlens {

/// The user's edits for the fusion lens.
struct FusionSettings {
    std::string preset;                          ///< As `--fuser` spells it. Empty if none is chosen.
    std::map<std::string, std::string> switches; ///< As `--set` spells them. They apply after the preset.
    std::string comparedPreset;                  ///< The nodes that it groups otherwise are marked. Empty for none.
    bool operator==(const FusionSettings&) const = default;
};

} // namespace fxlens
