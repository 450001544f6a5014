#pragma once

#include "core/layout/engine/layered/Blocks.h"
#include "core/layout/engine/layered/FlatGraph.h"
#include "core/layout/engine/layered/Layering.h"

#include <stop_token>

/// The phases of the layered engine, in the order in which they run. LayeredEngine.cpp has the glossary.
namespace fxlens::layered {

/// Draws each connected part of a scope and packs them: those with ports side by side, the rest on shelves.
[[nodiscard]] FlatDrawing drawParts(const FlatGraph& graph, const std::stop_token& stop);

/// Marks the arcs to draw upward, self-loops among them. Reversing the others that are marked leaves no cycle.
/// Only arcs on a cycle are marked: those that prefer it, then those that return to the earliest vertex.
/// O(V + E), iterative.
[[nodiscard]] Column<ArcId, bool> findBackArcs(const FlatGraph& graph);

/// Ranks the vertices so that `back` arcs point up and the others down, with a small total length.
///
/// Network simplex (Gansner, Koutsofios, North and Vo) on a work budget linear in the graph. Small subtrees move
/// first, so parameters, side chains and dead ends settle even if the budget runs out. Ranks may be negative.
[[nodiscard]] Column<VertexId, int> rankVertices(const FlatGraph& graph, const Column<ArcId, bool>& back,
                                                 const std::stop_token& stop);

/// Orders the vertices from left to right, with few crossings and, where that costs none, with arguments in order.
/// One order serves all ranks, so segments never cross each other. O(E log V), plus a work budget linear in the graph.
[[nodiscard]] Positions orderVertices(const Layering& layering, const std::stop_token& stop);

/// The trees that hang from the rest of the graph: parameters, side chains and dead ends. They fit in anywhere, and
/// without them the chains of the core are longer and move more freely.
struct Twigs {
    Column<VertexId, bool> isTwig;
    Column<VertexId, HopId> stem; ///< For a twig, the hop that leads toward the core.
};

/// Peels off leaves until none is left. Of a graph that is one tree, a single vertex remains as the core. O(V + E).
[[nodiscard]] Twigs findTwigs(const Layering& layering);

/// Orders `all` blocks: the core as given, and each twig beside the block that it hangs from. O(V + E), iterative.
[[nodiscard]] BlockOrder addTwigs(const Layering& layering, const Twigs& twigs, const Blocks& core,
                                  const BlockOrder& coreOrder, const Blocks& all);

/// What sifting does with a block that would cost the same elsewhere.
enum class Ties : std::uint8_t { Stay, Wander };

/// Global sifting (after Bachmaier, Brandenburg, Brunner and Hübner): moves one block after another to its best
/// place in the whole order. Fewer crossings come first, with those of a long haul counting twice, then argument order.
///
/// Stops when rounds gain little or `budget` is spent, and deducts what it used. A unit is about one block looked
/// at.
void sift(const Blocks& blocks, BlockOrder& order, Ties ties, std::int64_t& budget, const std::stop_token& stop);

/// For each vertex, the hop above it that is to be vertical, or none. No two share a vertex's top or bottom, and none
/// crosses another or a segment.
using Alignment = Column<VertexId, HopId>;

struct Alignments {
    Alignment left;
    Alignment right;
};

/// Straightens the hops on the longest paths, so that a model's trunk is a line and parameters and skip connections
/// come in from the side. Where several hops at a vertex are equally good, the middle one wins; of two in the middle,
/// each alignment takes its own side. O(E log V).
[[nodiscard]] Alignments alignHops(const Layering& layering, const Positions& positions, const std::stop_token& stop);

/// The x of each vertex's centre, keeping the order and the spacing within every rank.
///
/// After Brandes and Köpf, with the class shifts of the erratum by Brandes, Walter and Zink: a drawing packed to the
/// left and one packed to the right are averaged. Runs then slide toward their neighbours. O(E log V), iterative.
[[nodiscard]] Column<VertexId, double> placeVertices(const Layering& layering, const Positions& positions,
                                                     const std::stop_token& stop);

/// Finishes the drawing of a part whose vertices have their x.
/// Routes bend only in the gaps, where there are no boxes, and a gap grows with the distance that its hops travel.
[[nodiscard]] FlatDrawing routeArcs(const FlatGraph& graph, const Layering& layering, Column<VertexId, double> xs,
                                    const std::stop_token& stop);

} // namespace fxlens::layered
