#pragma once

#include "core/layout/engine/Diagram.h"
#include "tests/core/layout/LayoutQuality.h"

#include <string>

/// Diagrams to lay out, and checks on their drawings.
namespace fxlens::samples {

using Pairs = std::vector<std::pair<int, int>>;

/// `count` boxes of different sizes, without frames.
[[nodiscard]] Diagram flatDiagram(int count, const Pairs& links);

struct Recipe {
    int boxes = 0;
    int links = 0;
    int reach = 0; ///< How far apart in program order the ends of a link may be.
    bool cyclic = false;
    bool nested = false;
};

/// The same diagram for the same arguments on every platform.
[[nodiscard]] Diagram randomDiagram(const Recipe& recipe, unsigned seed);

[[nodiscard]] std::vector<quality::Edge> edgesOf(const Diagram& diagram, const Drawing& drawing);

/// The first broken promise among those that every engine makes, or an empty string: sizes, nesting, no overlaps,
/// routes from border to border, everything inside the drawing.
[[nodiscard]] std::string firstFault(const Diagram& diagram, const Drawing& drawing, double tolerance);

/// The same for the layered engine's promises about routes: down out of a box and down into a box, clear of boxes,
/// titles and other frames, and never along the route of a link from another box.
[[nodiscard]] std::string firstRoutingFault(const Diagram& diagram, const Drawing& drawing);

} // namespace fxlens::samples
