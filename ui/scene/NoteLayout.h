#pragma once

#include "core/layout/engine/Geometry.h"
#include "core/settings/Annotations.h"

#include <QFont>
#include <QStringList>
#include <array>

namespace fxlens {

class Scene;

/// A note with its lines broken and its place in the drawing.
struct PlacedNote {
    static constexpr double Padding = 9;
    static constexpr double LineHeight = 16;
    [[nodiscard]] static QFont font();
    [[nodiscard]] static QFont headingFont();

    std::size_t index; ///< In `Annotations::notes`.
    Rect anchor;       ///< A box, a frame's title, a point of a link, or the top right corner of the drawing.
    Rect bounds;
    QString heading; ///< The anchor's name, where the picture shows only what is around it.
    QStringList lines;
    bool hasLeader = true;
};

/// The two ends of the line from an anchor to its note. They keep away from the corners.
[[nodiscard]] std::array<Point, 2> leaderBetween(const Rect& anchor, const Rect& note);

/// Places the notes whose anchors are drawn. One that the user has dragged stays there. Each other goes to the nearest
/// place that is clear of boxes, links, labels, the borders of frames and other notes, or else beside the drawing.
[[nodiscard]] std::vector<PlacedNote> placeNotes(const Scene& scene);

} // namespace fxlens
