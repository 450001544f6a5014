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

#include "core/base/Error.h"
#include "core/layout/engine/layered/Pen.h"
#include "core/layout/engine/layered/Phases.h"
#include "core/layout/engine/layered/Spacing.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

namespace fxlens {
namespace layered {
namespace {

using ScopeId = Id<struct ScopeTag>;
constexpr ScopeId TopLevel(0);

/// A vertex of a scope and, if that is a frame, the port inside it.
struct End {
    VertexId vertex;
    ScopeId inside;
    VertexId port;
};

struct Scope {
    /// An arc with an end on a frame, whose offset is known once that frame is drawn.
    struct Pending {
        ArcId arc;
        End from;
        End to;
    };

    BoxId frame;
    ScopeId parent;
    std::uint32_t depth = 0;
    FlatGraph graph;
    std::vector<Pending> pending;
    FlatDrawing drawing;
    Size size;    ///< Of the frame.
    Point inset;  ///< Of the drawing, from the corner of the frame.
    Point origin; ///< Of the drawing, in the whole picture.
};

/// Draws each scope alone, innermost first, and puts the drawings together.
/// Links from one box share their ports, and so their route up to where they part.
class FrameLayout
{
public:
    FrameLayout(const Diagram& diagram, const std::stop_token& stop)
        : m_diagram(diagram)
        , m_stop(stop)
    {
    }

    Drawing run()
    {
        makeScopes();
        for (const Diagram::Link& link : m_diagram.links) {
            throwIfStopped(m_stop);
            cut(link);
        }
        for (std::size_t index = m_scopes.size(); index-- > 0;)
            draw(m_scopes[ScopeId(index)]);
        Drawing drawing{.size = m_scopes[TopLevel].drawing.size};
        drawing.boxes = placeBoxes();
        drawing.routes = joinRoutes();
        return drawing;
    }

private:
    struct Step {
        ScopeId scope;
        ArcId arc;
    };

    /// A port, and the arc that leads to it.
    struct Passage {
        VertexId port;
        ArcId arc;
    };

    [[nodiscard]] ScopeId scopeAround(BoxId box) const
    {
        const BoxId frame = m_diagram.boxes[box].frame;
        return frame.valid() ? m_inside[frame] : TopLevel;
    }

    /// A scope's id is higher than its parent's.
    void makeScopes()
    {
        m_scopes.add({});
        m_inside.resize(m_diagram.boxes.size());
        for (const Diagram::Box& box : m_diagram.boxes) {
            if (box.frame.valid() && !m_inside[box.frame].valid()) {
                const ScopeId parent = scopeAround(box.frame);
                m_scopes[parent].graph.vertices[m_vertices[box.frame]].kind = Kind::Frame;
                m_inside[box.frame] =
                    m_scopes.add({.frame = box.frame, .parent = parent, .depth = m_scopes[parent].depth + 1});
            }
            m_vertices.add(m_scopes[scopeAround(BoxId(m_vertices.size()))].graph.vertices.add({box.size}));
        }
    }

    ArcId addArc(ScopeId id, const End& from, const End& to)
    {
        Scope& scope = m_scopes[id];
        const ArcId arc = scope.graph.arcs.add({from.vertex, to.vertex});
        if (from.port.valid() || to.port.valid())
            scope.pending.push_back({arc, from, to});
        return arc;
    }

    void addStep(ScopeId scope, ArcId arc, const Diagram::Link& link)
    {
        m_scopes[scope].graph.arcs[arc].preferBack |= link.preferBack;
        m_steps.append({scope, arc});
    }

    Passage& passage(ScopeId scope, BoxId source, Kind kind)
    {
        Passage& found = m_passages[std::uint64_t{scope.index} << 32 | source.index];
        if (!found.port.valid())
            found.port = m_scopes[scope].graph.vertices.add({.kind = kind});
        return found;
    }

    /// Cuts a link into arcs: out of the frames around its source, then into those around its target.
    void cut(const Diagram::Link& link)
    {
        End from{m_vertices[link.from]};
        ScopeId here = scopeAround(link.from);
        std::vector<ScopeId> toEnter;
        for (ScopeId there = scopeAround(link.to); here != there;) {
            if (m_scopes[there].depth > m_scopes[here].depth) {
                toEnter.push_back(there);
                there = m_scopes[there].parent;
                continue;
            }
            Passage& exit = passage(here, link.from, Kind::Exit);
            if (!exit.arc.valid())
                exit.arc = addArc(here, from, {exit.port});
            addStep(here, exit.arc, link);
            from = {m_vertices[m_scopes[here].frame], here, exit.port};
            here = m_scopes[here].parent;
        }
        for (; !toEnter.empty(); toEnter.pop_back()) {
            const ScopeId inner = toEnter.back();
            Passage& entry = passage(inner, link.from, Kind::Entry);
            if (!entry.arc.valid())
                entry.arc = addArc(here, from, {m_vertices[m_scopes[inner].frame], inner, entry.port});
            addStep(here, entry.arc, link);
            from = {entry.port};
            here = inner;
        }
        addStep(here, addArc(here, from, {m_vertices[link.to]}), link);
        m_steps.endRow();
    }

    [[nodiscard]] double offsetOf(const End& end) const
    {
        if (!end.port.valid())
            return 0;
        const Scope& scope = m_scopes[end.inside];
        return scope.inset.x + scope.drawing.boxes[end.port].left - scope.size.width / 2;
    }

    void draw(Scope& scope)
    {
        for (const Scope::Pending& pending : scope.pending) {
            scope.graph.arcs[pending.arc].fromOffset = offsetOf(pending.from);
            scope.graph.arcs[pending.arc].toOffset = offsetOf(pending.to);
        }
        scope.drawing = drawParts(scope.graph, m_stop);
        if (scope.frame.valid()) {
            fitFrame(scope);
            m_scopes[scope.parent].graph.vertices[m_vertices[scope.frame]].size = scope.size;
        }
        scope.graph = {};
    }

    /// Sizes the frame around its drawing, which moves right until every entry clears the title.
    void fitFrame(Scope& scope) const
    {
        const Size title = m_diagram.boxes[scope.frame].size;
        const Size content = scope.drawing.size;
        double firstEntry = std::numeric_limits<double>::infinity();
        double firstTop = content.height;
        double lastBottom = 0;
        for (const VertexId vertex : scope.graph.vertices.ids()) {
            const Rect& box = scope.drawing.boxes[vertex];
            const Kind kind = scope.graph.vertices[vertex].kind;
            if (kind == Kind::Entry)
                firstEntry = std::min(firstEntry, box.left);
            if (isSolid(kind)) {
                firstTop = std::min(firstTop, box.top);
                lastBottom = std::max(lastBottom, box.bottom);
            }
        }
        const double clear = title.width + spacing::TitleToLine;
        const double left = std::max({spacing::FramePadding, (title.width - content.width) / 2, clear - firstEntry});
        double width = std::max(title.width, left + content.width + spacing::FramePadding);
        // A narrow drawing stays in the middle of its frame.
        if (clear - firstEntry > 0)
            width = std::max(width, std::min(2 * left + content.width, 2 * clear));
        scope.inset = {left, title.height + std::max(0.0, spacing::FramePadding / 3 - firstTop)};
        const double height = std::max(lastBottom + spacing::FramePadding, content.height + spacing::FramePadding / 3);
        scope.size = {width, scope.inset.y + height};
    }

    Column<BoxId, Rect> placeBoxes()
    {
        Column<BoxId, Rect> boxes;
        boxes.reserve(m_diagram.boxes.size());
        for (const BoxId box : m_diagram.boxes.ids()) {
            const Scope& around = m_scopes[scopeAround(box)];
            const Rect rect = moved(around.drawing.boxes[m_vertices[box]], around.origin);
            boxes.add(rect);
            if (m_inside[box].valid())
                m_scopes[m_inside[box]].origin = moved(m_scopes[m_inside[box]].inset, {rect.left, rect.top});
        }
        return boxes;
    }

    Rows<LinkId, Point> joinRoutes()
    {
        Rows<LinkId, Point> routes;
        Pen pen;
        for (const LinkId link : m_diagram.links.ids()) {
            throwIfStopped(m_stop);
            for (const Step& step : m_steps[link]) {
                const Scope& scope = m_scopes[step.scope];
                const std::span<const Point> route = scope.drawing.routes[step.arc];
                if (&step == m_steps[link].data())
                    pen.start(moved(route.front(), scope.origin));
                pen.follow(route, scope.origin);
            }
            pen.finish(routes);
        }
        return routes;
    }

    const Diagram& m_diagram;
    const std::stop_token& m_stop;
    Column<ScopeId, Scope> m_scopes;
    Column<BoxId, ScopeId> m_inside;                       ///< For frames.
    Column<BoxId, VertexId> m_vertices;                    ///< In the scope around the box.
    std::unordered_map<std::uint64_t, Passage> m_passages; ///< By scope and source box.
    Rows<LinkId, Step> m_steps;
};

} // namespace

} // namespace layered

Drawing layOutLayered(const Diagram& diagram, const std::stop_token& stop)
{
    throwIfStopped(stop);
    return layered::FrameLayout(diagram, stop).run();
}

} // namespace fxlens
