#pragma once

#include "core/layout/view/Layout.h"
#include "core/lenses/report/Report.h"

namespace fxlens {

struct PaintContext;

/// The part of an Outline that is in view: its nodes' boxes, and the links that join them.
struct Contour {
    const Outline* outline;
    std::vector<BoxId> boxes;
    std::vector<LinkId> links;
    int level = 0; ///< One that shares a box with an earlier contour is drawn a little wider.
};

struct Contours {
    std::vector<Contour> all;
    SpatialIndex index; ///< An item's id is an index into `all`.
};

/// Nodes in folded groups are left out. Linear in the links and the outlines' nodes.
[[nodiscard]] Contours findContours(const Layout& layout, std::span<const Outline> outlines);

/// The shapes go under the links and boxes, and the labels over them.
void paintContours(const PaintContext& context);
void paintContourLabels(const PaintContext& context);

/// The outlines of more than one node, for a layout to draw each as one box.
[[nodiscard]] std::vector<Bundle> bundlesOf(const Marks& marks);

} // namespace fxlens
