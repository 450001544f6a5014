#include "ui/window/TopBar.h"

#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/Search.h"
#include "ui/session/View.h"
#include "ui/window/GraphPicker.h"
#include "ui/window/LensChoice.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QShortcut>
#include <QTabBar>

namespace fxlens {

TopBar::TopBar(OpenDocument& document, View& view, Search& search)
    : m_searchBox(new QLineEdit)
{
    setObjectName("topBar");
    setAttribute(Qt::WA_StyledBackground);
    connectSearch(search);
    QLabel* hits = makeNote();
    hits->setObjectName("searchStatus");
    hits->setWordWrap(false);
    hits->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    hits->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    hits->setMinimumWidth(70);
    connect(&search, &Search::changed, this, [hits, &search] { hits->setText(search.status()); });

    auto* exportButton = new QPushButton("Export…");
    exportButton->setProperty("role", "primary");
    connect(exportButton, &QPushButton::clicked, this, &TopBar::exportRequested);

    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(12, 7, 12, 8);
    layout->setSpacing(10);
    layout->addWidget(new GraphPicker(document));
    layout->addWidget(makeTabs(document, view));
    layout->addWidget(hits, 1);
    layout->addWidget(m_searchBox, 3);
    layout->addWidget(exportButton);
}

QWidget* TopBar::makeTabs(OpenDocument& document, View& view)
{
    auto* tabs = new QTabBar;
    tabs->setObjectName("lenses");
    tabs->setAccessibleName("Lens");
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
    m_searchBox->setObjectName("search");
    m_searchBox->setAccessibleName("Search");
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
