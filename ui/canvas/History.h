#pragma once

#include "ui/scene/ScenePainter.h"

#include <QObject>

namespace fxlens {

class Canvas;

/// Back and forward through the places that the user jumped from.
class History : public QObject
{
    Q_OBJECT

public:
    explicit History(Canvas& canvas);

    [[nodiscard]] bool canGoBack() const { return !m_back.empty(); }
    [[nodiscard]] bool canGoForward() const { return !m_forward.empty(); }
    void goBack() { go(m_back, m_forward); }
    void goForward() { go(m_forward, m_back); }

signals:
    void changed();

private:
    struct Place {
        ViewState view;
        Entry selection;
        Camera camera;
    };

    [[nodiscard]] Place here() const;
    void go(std::vector<Place>& from, std::vector<Place>& to);

    Canvas& m_canvas;
    std::vector<Place> m_back;
    std::vector<Place> m_forward;
};

} // namespace fxlens
