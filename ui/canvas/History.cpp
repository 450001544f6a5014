#include "ui/canvas/History.h"

#include "ui/canvas/Canvas.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

namespace fxlens {

History::History(Canvas& canvas)
    : QObject(&canvas)
    , m_canvas(canvas)
{
    connect(&canvas.view(), &View::aboutToJump, this, [this] {
        constexpr std::size_t MostPlaces = 100;
        if (!m_canvas.scene())
            return;
        if (m_back.size() == MostPlaces)
            m_back.erase(m_back.begin());
        m_back.push_back(here());
        m_forward.clear();
        emit changed();
    });
    connect(&canvas.document(), &OpenDocument::modelChanged, this, [this] {
        m_back.clear();
        m_forward.clear();
        emit changed();
    });
}

History::Place History::here() const
{
    return {m_canvas.view().state(), m_canvas.view().selection(), m_canvas.camera()};
}

void History::go(std::vector<Place>& from, std::vector<Place>& to)
{
    if (from.empty())
        return;
    to.push_back(here());
    const Place place = std::move(from.back());
    from.pop_back();
    m_canvas.view().setState(place.view);
    m_canvas.view().select(place.selection);
    m_canvas.restoreCamera(place.camera.area().centre(), place.camera.scale);
    emit changed();
}

} // namespace fxlens
