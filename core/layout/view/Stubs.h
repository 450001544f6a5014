#pragma once

#include "core/layout/view/FoldedView.h"

namespace fxlens {

/// Replaces each link that would cross several screens by two stubs. Links that point back stay whole.
/// Lengths are estimated from the depths of boxes before any layout, because those links are most of its cost.
void replaceLongLinks(FoldedView& view);

} // namespace fxlens
