#pragma once

#include "core/layout/view/FoldedView.h"
#include "core/layout/view/SpatialIndex.h"

namespace fxlens {

enum class LayoutEngine : std::uint8_t { Layered, Dot };

struct LayoutRequest {
    ViewState view;
    std::vector<Edge> addedDependencies;
    std::vector<Edge> backEdges; ///< The edges to draw upward, one for each cycle.
    LayoutEngine engine = LayoutEngine::Layered;
    bool stubs = true;
    std::vector<Bundle> bundles;
    std::vector<NodeId> only; ///< If there are any, these are drawn in place of the focus.
    bool operator==(const LayoutRequest&) const = default;
};

/// A graph, folded and placed. Bundles aside, it does not depend on the lens, so switching lenses moves nothing.
struct Layout {
    /// Throws Cancelled when stopped, and Error if Graphviz fails.
    Layout(std::shared_ptr<const GraphModel> model, LayoutRequest asked, const std::stop_token& stop = {});

    std::shared_ptr<const GraphModel> model;
    LayoutRequest request;
    FoldedView view;
    Drawing drawing;
    SpatialIndex boxIndex;   ///< An item's id is a BoxId's index. Frames are not in it.
    SpatialIndex frameIndex; ///< Likewise, for frames.
    SpatialIndex curveIndex; ///< An item's id is a LinkId's index, and its part the first point of a curve.

    /// The innermost box at a point, or an invalid id.
    [[nodiscard]] BoxId boxAt(Point point) const;
    /// The nearest link within `reach` of a point, or an invalid id.
    [[nodiscard]] LinkId linkNear(Point point, double reach) const;
};

} // namespace fxlens
