#pragma once

#include "ui/page/Pool.h"
#include "ui/scene/Scene.h"

namespace fxlens::page {

/// Paints a scene into the pool in the light colours, with the corner of `area` as its origin, and returns its number.
///
/// A drawing is a list of x, y and the number of what stands there: another drawing, a path `{a, d}` or a text
/// `{a, t, w}`. There `a` is the number of its SVG attributes, `t` that of its words, and `w` their width. Each part
/// has its own origin, so a box that looks like another is stored once.
[[nodiscard]] std::size_t addDrawing(const Scene& scene, const Rect& area, Pool& pool);

} // namespace fxlens::page
