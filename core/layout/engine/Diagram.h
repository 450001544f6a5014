#pragma once

#include "core/base/Id.h"
#include "core/base/Rows.h"
#include "core/layout/engine/Geometry.h"

namespace fxlens {

using BoxId = Id<struct BoxTag>;
using LinkId = Id<struct LinkTag>;

/// What a layout engine is asked to draw: boxes, some inside others, and the links between them.
struct Diagram {
    /// A box that holds others is a *frame*. It grows around them, and `size` is its title, at the top left.
    struct Box {
        Size size;
        BoxId frame; ///< The frame around this box, if any. It has a lower id.
    };

    /// Links join boxes that are not frames. Cycles, self-loops and parallel links are allowed.
    struct Link {
        BoxId from;
        BoxId to;
        bool preferBack = false; ///< If the link is on a cycle, this is the one to draw upward.
    };

    Column<BoxId, Box> boxes;   ///< Siblings are in program order.
    Column<LinkId, Link> links; ///< The links into one box are in argument order.
};

/// Where an engine put everything. The top left corner of the drawing is (0, 0).
struct Drawing {
    Size size;
    Column<BoxId, Rect> boxes;
    /// For each link, 3n + 1 points: n cubic Bézier curves from the border of `from` to the border of `to`.
    Rows<LinkId, Point> routes;
};

} // namespace fxlens
