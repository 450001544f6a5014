#include "LensPanels.h"

#include "Session.h"

#include <QLayout>
#include <QScrollArea>

namespace fxlens {

LensPanels::LensPanels(Session& session)
{
    setObjectName("lensPanels");
    std::map<const Lens*, QWidget*> pages{
        {nullptr, makeStructurePanel(session)},
        {findLens("cycles"), makeCyclesPanel(session)},
        {findLens("devices"), makeDevicesPanel(session)},
        {findLens("memory"), makeMemoryPanel(session)},
        {findLens("sharding"), makeShardingPanel(session)},
        {findLens("allowlist"), makeAllowlistPanel(session)},
        {findLens("fusion"), makeFusionPanel(session)},
        {findLens("compat"), makeCompatPanel(session)},
    };
    for (auto& [lens, page] : pages) {
        page->layout()->setContentsMargins(14, 14, 10, 8);
        auto* scroller = new QScrollArea;
        scroller->setFrameShape(QFrame::NoFrame);
        scroller->setFocusPolicy(Qt::NoFocus);
        scroller->setWidgetResizable(true);
        scroller->setWidget(std::exchange(page, scroller));
        addWidget(scroller);
    }
    const auto follow = [this, &session, pages] { setCurrentWidget(pages.at(session.lens())); };
    connect(&session, &Session::lensChanged, this, follow);
    follow();
}

} // namespace fxlens
