#include "ui/panels/LensPanels.h"

#include "ui/panels/diff/ComparisonPanel.h"
#include "ui/session/Session.h"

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
    const auto addPage = [this](QWidget* page) -> QWidget* {
        page->layout()->setContentsMargins(14, 14, 10, 8);
        auto* scroller = new QScrollArea;
        scroller->setFrameShape(QFrame::NoFrame);
        scroller->setFocusPolicy(Qt::NoFocus);
        scroller->setWidgetResizable(true);
        scroller->setWidget(page);
        addWidget(scroller);
        return scroller;
    };
    for (auto& [lens, page] : pages)
        page = addPage(page);
    const auto follow = [this, &session, pages, comparison = addPage(makeComparisonPanel(session))] {
        setCurrentWidget(session.comparison() ? comparison : pages.at(session.lens()));
    };
    for (const auto signal : {&Session::lensChanged, &Session::comparisonChanged})
        connect(&session, signal, this, follow);
    follow();
}

} // namespace fxlens
