#pragma once

#include "ui/scene/Scene.h"

namespace fxlens {

/// Lines of plain text about a box, or about the chip on it that `entry` names.
[[nodiscard]] QString tooltipOf(const Scene& scene, BoxId box, const Entry& entry, bool withSource = true);

} // namespace fxlens
