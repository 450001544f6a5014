// The layered engine.
//
// Glossary
//   scope      The inside of one frame, or the top level. Each is laid out alone, as a flat graph of vertices and arcs.
//   port       A vertex on the top (entry) or bottom (exit) border of a scope, where links pass through.
//   part       A connected piece of a scope.
//   rank       A row of vertices. The space between two ranks is a gap.
//   segment    The vertical middle of a long arc: one vertex, however many ranks it spans.
//   turn       The vertex at which a back arc turns round.
//   hop        The piece of an arc that crosses one gap. Only hops travel sideways.
//   long haul  A segment of dozens of ranks, such as a mask on its way to a distant layer.
//   twig       A tree that hangs from the rest of a part, the core: a parameter, a side chain or a dead end.
//   block      A chain of vertices that moves as one while crossings are reduced.
//   run        A chain of vertices joined by vertical hops.
//
// Phases
//   Frames     Cuts links into arcs, one per scope; draws scopes from the inside out; joins the routes again.
//   Parts      Splits a scope into parts, runs the phases below on each, and packs the results.
//   BackArcs   Picks the arcs that run upward.
//   Ranking    Gives each vertex a rank, keeping arcs short.
//   Layering   Adds segments and turns, and cuts arcs into hops.
//   Ordering   Puts all vertices in one left-to-right order with few crossings (Twigs, Blocks, Sifting).
//   Alignment  Picks the hops to draw vertically.
//   Placement  Gives each vertex its x.
//   Routing    Spreads hops along the borders of boxes, sizes the gaps and draws the curves.
//
// Trade-offs
//   Ranking and Ordering improve a valid result until nothing is gained or a work budget is spent. The budgets count
//   steps, not time, so drawings are reproducible. A scope knows nothing of its surroundings, which keeps it still
//   while other groups open and close, and may cost crossings just outside its ports.

#include "core/layout/engine/LayeredEngine.h"

#include "core/layout/engine/layered/Frames.h"

namespace fxlens {

Drawing layOutLayered(const Diagram& diagram, const std::stop_token& stop)
{
    return layered::drawFrames(diagram, stop);
}

} // namespace fxlens
