#pragma once

#include "core/layout/view/Layout.h"

namespace fxlens {

/// The anchor for a node or a group; of a stack, its first group; for an empty entry, the whole graph.
[[nodiscard]] Anchor anchorOf(const GraphModel& model, const Entry& entry);
[[nodiscard]] Anchor anchorOf(const Graph& graph, Edge edge);
/// `linear_3`, `mul → add`, `layers.0.mlp`
[[nodiscard]] std::string describeAnchor(const Anchor& anchor);

/// The whole graph is the root group, whose path is empty.
[[nodiscard]] bool isWholeGraph(const Anchor& anchor);

/// The anchored node or group; for an edge, its user. Empty if the model lacks it, and for the whole graph.
[[nodiscard]] Entry entryOf(const GraphModel& model, const Anchor& anchor);

/// Where an anchor is in a drawing.
struct AnchorPlace {
    BoxId box;             ///< The box that is or holds it. Invalid if it is not drawn.
    LinkId link;           ///< For an edge that is drawn whole.
    bool isHidden = false; ///< It lies inside the box, or is an edge that is not drawn.
};

/// Linear in the groups for a group, and in the links for an edge.
[[nodiscard]] AnchorPlace placeOf(const Layout& layout, const Anchor& anchor);

/// The first edge that a link stands for. Nullopt for a link to a stub and for a dependency.
[[nodiscard]] std::optional<Edge> edgeOf(const Layout& layout, LinkId link);

} // namespace fxlens
