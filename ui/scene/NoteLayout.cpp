#include "ui/scene/NoteLayout.h"

#include "core/layout/engine/Curve.h"
#include "core/layout/view/Anchors.h"
#include "core/settings/AnnotationEdits.h"
#include "ui/scene/BoxPainter.h"
#include "ui/scene/LinkPainter.h"
#include "ui/scene/QtText.h"

#include <cmath>

namespace fxlens {
namespace {

constexpr double WidestText = 220;
constexpr double Clearance = 8;
constexpr double Gap = 28; ///< From the anchor, so that the leader shows.

Rect centredOn(Point centre, Size size)
{
    return {centre.x - size.width / 2, centre.y - size.height / 2, centre.x + size.width / 2,
            centre.y + size.height / 2};
}

Rect anchorRect(const Layout& layout, const AnchorPlace& place)
{
    if (!place.box.valid())
        return centredOn({layout.drawing.size.width, metrics::TitleHeight}, {});
    if (place.link.valid())
        return centredOn(middleOf(layout.drawing.routes[place.link]), {});
    Rect rect = layout.drawing.boxes[place.box];
    if (layout.view.boxes[place.box].kind == FoldedView::Box::Kind::Frame)
        rect.bottom = rect.top + metrics::TitleHeight;
    return rect;
}

/// Breaks the lines, and gives the bounds their size.
PlacedNote measured(const Note& note, std::size_t index, const Layout& layout, const AnchorPlace& place)
{
    PlacedNote placed{.index = index, .anchor = anchorRect(layout, place), .hasLeader = place.box.valid()};
    placed.lines = wrapped(elided(note.text, limits::NoteCharacters), PlacedNote::font(), WidestText);
    if (place.isHidden)
        placed.heading = QFontMetricsF(PlacedNote::headingFont())
                             .elidedText(displayed(describeAnchor(note.anchor)), Qt::ElideLeft, WidestText);
    double width = labelWidth(placed.heading, PlacedNote::headingFont());
    for (const QString& line : placed.lines)
        width = std::max(width, labelWidth(line, PlacedNote::font()));
    const auto rows = static_cast<double>(placed.lines.size() + (place.isHidden ? 1 : 0));
    placed.bounds = {0, 0, std::ceil(width) + 2 * PlacedNote::Padding,
                     rows * PlacedNote::LineHeight + 1.5 * PlacedNote::Padding};
    return placed;
}

/// Knows what is in the way, and finds room.
class Placer
{
public:
    explicit Placer(const Scene& scene)
        : m_layout(scene.layout())
        , m_margin(m_layout.drawing.size.width + Gap)
    {
        std::vector<SpatialIndex::Item> labels;
        for (const LinkId link : scene.styledLinks()) {
            if (const std::optional<Rect> label = linkLabelRect(scene, link)) {
                labels.push_back({*label});
                m_margin = std::max(m_margin, label->right + Gap);
            }
        }
        m_labels = SpatialIndex(std::move(labels));
    }

    void take(const Rect& rect)
    {
        m_notes.emplace(rect.top, rect);
        m_tallest = std::max(m_tallest, rect.height());
    }

    /// Tries rows above and below the anchor, on both sides, and in each row the nearest place.
    [[nodiscard]] Rect findRoom(const Rect& anchor, Size size) const
    {
        constexpr int Rows = 6;
        constexpr double Reach = 700;
        constexpr double Step = 20;
        Rect best = besideDrawing(anchor, size);
        double least = costOf(anchor, best);
        for (int row = 0; row <= 2 * Rows; ++row) {
            const int signedRow = row % 2 == 0 ? row / 2 : -(row + 1) / 2;
            const double y = anchor.centre().y + signedRow * (size.height / 2 + Clearance);
            for (const int side : {1, -1}) {
                for (int step = 0; Gap + step * Step < std::min(Reach, least); ++step) {
                    const double away = anchor.width() / 2 + Gap + step * Step + size.width / 2;
                    const Rect rect = centredOn({anchor.centre().x + side * away, y}, size);
                    if (!isFree(grown(rect, Clearance)))
                        continue;
                    if (const double cost = costOf(anchor, rect); cost < least)
                        std::tie(best, least) = std::pair(rect, cost);
                    break;
                }
            }
        }
        return best;
    }

private:
    [[nodiscard]] Rect besideDrawing(const Rect& anchor, Size size) const
    {
        Rect rect = centredOn({m_margin + size.width / 2, anchor.centre().y}, size);
        for (auto other = m_notes.lower_bound(rect.top - m_tallest - Clearance);
             other != m_notes.end() && other->first < rect.bottom + Clearance; ++other) {
            if (grown(rect, Clearance).intersects(other->second))
                rect = {rect.left, other->second.bottom + Clearance, rect.right,
                        other->second.bottom + Clearance + size.height};
        }
        return rect;
    }

    /// The leader's length, and more for each box that it may pass under.
    [[nodiscard]] double costOf(const Rect& anchor, const Rect& note) const
    {
        constexpr double PerBox = 150;
        const auto [from, to] = leaderBetween(anchor, note);
        double cost = std::hypot(to.x - from.x, to.y - from.y) + std::abs(note.centre().y - anchor.centre().y) / 4;
        m_layout.boxIndex.query(boundsOf(std::array{from, to}), Gap,
                                [&](const SpatialIndex::Item& item) { cost += item.bounds == anchor ? 0 : PerBox; });
        return cost;
    }

    [[nodiscard]] bool isFree(const Rect& rect) const
    {
        for (auto other = m_notes.lower_bound(rect.top - m_tallest);
             other != m_notes.end() && other->first < rect.bottom; ++other) {
            if (rect.intersects(other->second))
                return false;
        }
        bool free = true;
        for (const SpatialIndex* index : {&m_layout.boxIndex, &m_labels})
            index->query(rect, 0, [&](const SpatialIndex::Item&) { free = false; });
        m_layout.frameIndex.query(rect, 0, [&](const SpatialIndex::Item& frame) {
            free = free && frame.bounds.contains({rect.left, rect.top - metrics::TitleHeight}) &&
                   frame.bounds.contains({rect.right, rect.bottom});
        });
        if (!free)
            return false;
        m_layout.curveIndex.query(rect, 0, [&](const SpatialIndex::Item&) { free = false; });
        return free;
    }

    const Layout& m_layout;
    double m_margin;
    SpatialIndex m_labels;
    std::multimap<double, Rect> m_notes; ///< By their tops.
    double m_tallest = 0;
};

} // namespace

std::array<Point, 2> leaderBetween(const Rect& anchor, const Rect& note)
{
    const bool beside = note.left >= anchor.right || note.right <= anchor.left;
    const auto inner = [beside](const Rect& rect) {
        const double x = beside ? 0 : std::min(12.0, std::floor(rect.width() / 2));
        const double y = beside ? std::min(12.0, std::floor(rect.height() / 2)) : 0;
        return Rect{rect.left + x, rect.top + y, std::max(rect.left + x, rect.right - x),
                    std::max(rect.top + y, rect.bottom - y)};
    };
    const Point from = nearestPoint(inner(anchor), note.centre());
    return {from, nearestPoint(inner(note), from)};
}

QFont PlacedNote::font()
{
    return sansFont(12);
}

QFont PlacedNote::headingFont()
{
    return sansFont(10, QFont::DemiBold);
}

std::vector<PlacedNote> placeNotes(const Scene& scene)
{
    const std::vector<Note>& notes = scene.annotations().notes;
    if (notes.empty())
        return {};
    const std::string key = graphKey(*scene.model().document, scene.model().index);
    std::vector<PlacedNote> placed;
    for (std::size_t index = 0; index < notes.size(); ++index) {
        if (!notes[index].graph.empty() && notes[index].graph != key)
            continue;
        if (const AnchorPlace place = placeOf(scene.layout(), notes[index].anchor);
            place.box.valid() || isWholeGraph(notes[index].anchor))
            placed.push_back(measured(notes[index], index, scene.layout(), place));
    }

    // An offset was chosen beside the anchor itself, and means nothing beside the group that hides it.
    const auto isPinned = [&](const PlacedNote& note) { return notes[note.index].offset && note.heading.isEmpty(); };
    Placer placer(scene);
    for (const bool pinned : {true, false}) {
        for (PlacedNote& note : placed) {
            if (isPinned(note) != pinned)
                continue;
            const Size size{note.bounds.width(), note.bounds.height()};
            const Point centre = note.anchor.centre();
            const Note::Offset offset = notes[note.index].offset.value_or(Note::Offset());
            note.bounds = pinned ? centredOn({centre.x + offset.x, centre.y + offset.y}, size)
                                 : placer.findRoom(note.anchor, size);
            placer.take(note.bounds);
        }
    }
    return placed;
}

} // namespace fxlens
