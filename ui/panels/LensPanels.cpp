#include "ui/panels/LensPanels.h"

#include "ui/panels/Panels.h"
#include "ui/panels/Parts.h"
#include "ui/panels/diff/ComparisonPanel.h"
#include "ui/panels/step/StepPanels.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QLayout>
#include <QScrollArea>
#include <QStackedWidget>

namespace fxlens {

// Each is defined in its lens's folder.
LensUi memoryUi(), cyclesUi(), devicesUi(), allowlistUi(), shardingUi(), fusionUi(), profileUi(), compatUi();

std::span<const LensUi> allLensUis()
{
    static const LensUi rows[] = {memoryUi(),   cyclesUi(), devicesUi(), allowlistUi(),
                                  shardingUi(), fusionUi(), profileUi(), compatUi()};
    return rows;
}

ProgramFacts factsOf(const OpenDocument& document)
{
    return {document.ownGraph().analysis.get(), document.ranks().get(), document.step()};
}

QWidget* makeLensPanels(const LensHost& host)
{
    auto* stack = named(new QStackedWidget, "lensPanels");
    const auto addPage = [stack](QWidget* page) -> QWidget* {
        page->layout()->setContentsMargins(14, 14, 10, 8);
        auto* scroller = new QScrollArea;
        scroller->setFrameShape(QFrame::NoFrame);
        scroller->setFocusPolicy(Qt::NoFocus);
        scroller->setWidgetResizable(true);
        scroller->setWidget(page);
        stack->addWidget(scroller);
        return scroller;
    };
    std::map<const Lens*, QWidget*> pages{{nullptr, addPage(makeStructurePanel(host.document, host.edits, host.view))}};
    for (const LensUi& row : allLensUis())
        pages[findLens(row.id)] = addPage(row.makePanel(host));
    const auto follow = [stack, host, pages, step = addPage(makeStepPanel(host.document, host.edits)),
                         comparison = addPage(makeComparisonPanel(host.document, host.view))] {
        stack->setCurrentWidget(host.document.comparison()                  ? comparison
                                : showsStepPanels(host.document, host.view) ? step
                                                                            : pages.at(host.view.lens()));
    };
    QObject::connect(&host.view, &View::lensChanged, stack, follow); // which a new model also sends
    follow();
    return stack;
}

} // namespace fxlens
