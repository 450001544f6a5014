#include "ui/window/Splitter.h"

#include <QEvent>
#include <QSettings>
#include <algorithm>

namespace fxlens {

Splitter::Splitter(const QString& name, Qt::Orientation orientation, const QList<Pane>& panes, double share)
    : QSplitter(orientation)
    , m_panes(panes)
    , m_share(share)
{
    setObjectName(name);
    setHandleWidth(1);
    for (const Pane& pane : panes) {
        addWidget(pane.widget);
        setCollapsible(count() - 1, pane.wanted != TheRest);
    }
    connect(this, &QSplitter::splitterMoved, this, [this](int, int below) {
        int above = below - 1;
        while (above > 0 && widget(above)->isHidden())
            --above;
        for (const int pane : {above, below}) {
            if (pane != m_largest)
                m_dragged[pane] = sizes()[pane];
        }
    });
}

void Splitter::save(QSettings& settings) const
{
    for (const int pane : m_dragged.keys())
        settings.setValue(keyOf(pane), m_dragged[pane]);
}

void Splitter::restore(const QSettings& settings)
{
    for (int pane = 0; pane < count(); ++pane) {
        if (settings.contains(keyOf(pane)))
            m_dragged[pane] = std::clamp(settings.value(keyOf(pane)).toInt(), 0, TheRest);
    }
}

bool Splitter::event(QEvent* event)
{
    const bool isHandled = QSplitter::event(event);
    if (event->type() == QEvent::Resize || event->type() == QEvent::Show || event->type() == QEvent::LayoutRequest)
        arrange();
    return isHandled;
}

void Splitter::arrange()
{
    QList<int> shown;
    QList<int> wanted(count());
    for (int pane = 0; pane < count(); ++pane) {
        if (widget(pane)->isHidden())
            continue;
        shown << pane;
        wanted[pane] = m_panes[pane].wanted == AsHinted ? along(widget(pane)->sizeHint()) : m_panes[pane].wanted;
    }
    if (shown.isEmpty())
        return;
    m_largest = *std::ranges::max_element(shown, {}, [&](int pane) { return wanted[pane]; });
    shown.removeOne(m_largest);

    // Each starts with the least that it needs, and what is left of the share goes to them as they miss it.
    QList<int> given(count());
    double spare = m_share * along(size());
    double missed = 1;
    for (const int pane : shown) {
        const int least = along(widget(pane)->minimumSize());
        given[pane] = m_dragged.value(pane, least > 0 ? least : along(widget(pane)->minimumSizeHint()));
        wanted[pane] = m_dragged.value(pane, std::max(wanted[pane], given[pane]));
        spare -= given[pane];
        missed += wanted[pane] - given[pane];
    }
    int rest = along(size());
    for (const int pane : shown) {
        given[pane] += qRound((wanted[pane] - given[pane]) * std::clamp(spare / missed, 0.0, 1.0));
        rest -= given[pane] + handleWidth();
    }
    given[m_largest] = std::max(rest, 1);
    if (given != sizes())
        setSizes(given);
}

} // namespace fxlens
