#include "ui/window/TopBar.h"

#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/Search.h"
#include "ui/session/View.h"
#include "ui/window/GraphPicker.h"
#include "ui/window/LensChoice.h"

#include <QLineEdit>
#include <QShortcut>
#include <QTabBar>

namespace fxlens {

TopBar::TopBar(OpenDocument& document, View& view, Search& search)
    : m_searchBox(named(new QLineEdit, "search", "Search"))
{
    setObjectName("topBar");
    setAttribute(Qt::WA_StyledBackground);
    connectSearch(search);
    QLabel* hits = named(makeNote(), "searchStatus");
    hits->setWordWrap(false);
    hits->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    hits->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    hits->setMinimumWidth(70);
    connect(&search, &Search::changed, this, [hits, &search] { hits->setText(search.status()); });

    auto* exportButton = withRole(new QPushButton("Export…"), "primary");
    connect(exportButton, &QPushButton::clicked, this, &TopBar::exportRequested);

    makeRow(this,
            {makeGraphPicker(document), makeTabs(document, view), grown(hits), grown(m_searchBox, 3), exportButton},
            QMargins(12, 7, 12, 8), 10);
}

QWidget* TopBar::makeTabs(OpenDocument& document, View& view)
{
    auto* tabs = named(new QTabBar, "lenses", "Lens");
    tabs->setDrawBase(false);
    tabs->setExpanding(false);
    tabs->setUsesScrollButtons(false);
    tabs->setTabToolTip(tabs->addTab("Structure"), "Show the graph with the findings of every lens");
    for (const Lens& lens : allLenses())
        tabs->setTabToolTip(tabs->addTab(toQt(lens.title)), toQt(lens.purpose));
    connect(tabs, &QTabBar::currentChanged, this, [&view](int tab) { view.setLens(lensAt(tab)); });
    connect(&view, &View::lensChanged, this, [tabs, &view] { tabs->setCurrentIndex(positionOf(view.lens())); });
    connect(&document, &OpenDocument::comparisonChanged, this,
            [tabs, &document] { tabs->setEnabled(!document.comparison()); });
    return tabs;
}

void TopBar::connectSearch(Search& search)
{
    m_searchBox->setPlaceholderText("Search   op:linear  dtype:float32  module:mlp");
    m_searchBox->setToolTip("Words, /regular expressions/, or op: module: dtype: shape: device: file:\n"
                            "Enter goes to the next hit, and Shift+Enter to the one before.");
    m_searchBox->setMaximumWidth(360);
    m_searchBox->setMinimumWidth(160);
    connect(m_searchBox, &QLineEdit::textChanged, &search, &Search::setQuery);
    connect(m_searchBox, &QLineEdit::returnPressed, &search, [&search] { search.step(1); });
    new QShortcut(
        Qt::SHIFT | Qt::Key_Return, m_searchBox, this, [&search] { search.step(-1); }, Qt::WidgetShortcut);
    const auto leave = [this] {
        m_searchBox->clear();
        emit searchLeft();
    };
    new QShortcut(Qt::Key_Escape, m_searchBox, this, leave, Qt::WidgetShortcut);
}

void TopBar::focusSearch()
{
    m_searchBox->setFocus();
    m_searchBox->selectAll();
}

} // namespace fxlens
