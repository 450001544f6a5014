#include "ui/canvas/Neighbours.h"

#include <cmath>
#include <tuple>

namespace fxlens {
namespace {

using Kind = FoldedView::Box::Kind;

class Nearest
{
public:
    Nearest(const Layout& layout, BoxId from, double verticalWeight)
        : m_layout(layout)
        , m_from(from)
        , m_verticalWeight(verticalWeight)
    {
    }

    void consider(BoxId box)
    {
        const Point a = m_layout.drawing.boxes[m_from].centre();
        const Point b = m_layout.drawing.boxes[box].centre();
        const double distance = std::abs(a.x - b.x) + m_verticalWeight * std::abs(a.y - b.y);
        if (box != m_from && !m_layout.view.boxes[box].isStub() && distance < m_distance) {
            best = box;
            m_distance = distance;
        }
    }

    BoxId best;

private:
    const Layout& m_layout;
    BoxId m_from;
    double m_verticalWeight;
    double m_distance = INFINITY;
};

} // namespace

BoxId firstBoxIn(const Layout& layout, const Rect& area)
{
    BoxId best;
    const auto rank = [&](BoxId box) {
        const Rect& rect = layout.drawing.boxes[box];
        return std::tuple(!area.contains(rect.centre()), rect.top, box);
    };
    for (const BoxId box : layout.view.boxes.ids()) {
        if (layout.view.boxes[box].kind != Kind::Frame && !layout.view.boxes[box].isStub() &&
            (!best.valid() || rank(box) < rank(best)))
            best = box;
    }
    return best;
}

BoxId neighbourOf(const Layout& layout, BoxId box, Direction direction)
{
    const FoldedView& view = layout.view;
    if (view.boxes[box].kind == Kind::Frame && (direction == Direction::Up || direction == Direction::Down)) {
        const BoxId first = firstBoxIn(layout, layout.drawing.boxes[box]);
        const BoxId above =
            direction == Direction::Up && first.valid() ? neighbourOf(layout, first, direction) : BoxId();
        return above.valid() ? above : first;
    }

    if (direction == Direction::Up || direction == Direction::Down) {
        Nearest nearest(layout, box, 1);
        const auto follow = [&](const FoldedView::Link& link) {
            if ((direction == Direction::Up ? link.to : link.from) == box)
                nearest.consider(direction == Direction::Up ? link.from : link.to);
        };
        std::for_each(view.links.begin(), view.links.end(), follow);
        for (const FoldedView::LongLink& stubbed : view.longLinks)
            follow(stubbed.link);
        return nearest.best;
    }

    constexpr double Reach = 400;
    const Rect& rect = layout.drawing.boxes[box];
    const bool left = direction == Direction::Left;
    Nearest nearest(layout, box, 4);
    layout.boxIndex.query(
        {left ? 0 : rect.right, rect.top - Reach, left ? rect.left : layout.drawing.size.width, rect.bottom + Reach}, 0,
        [&](const SpatialIndex::Item& item) {
            if (left ? item.bounds.centre().x < rect.left : item.bounds.centre().x > rect.right)
                nearest.consider(BoxId(item.id));
        });
    return nearest.best;
}

} // namespace fxlens
