#include "ui/window/TopBar.h"

#include "core/graph/CompileLog.h"
#include "ui/panels/LensPanels.h"
#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/session/Blank.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/Search.h"
#include "ui/session/View.h"
#include "ui/window/GraphPicker.h"
#include "ui/window/LensChoice.h"

#include <QLineEdit>
#include <QShortcut>
#include <QTabBar>
#include <utility>

namespace fxlens {
namespace {

std::vector<const compiles::CompileLog*> overviewLogs(const GraphModel& model)
{
    return compiles::logsOf(*model.document, model.graph.info.runsAgo);
}

} // namespace

TopBar::TopBar(OpenDocument& document, View& view, Search& search)
    : m_view(view)
    , m_tabs(named(new QTabBar, "lenses", "Lens"))
    , m_searchBox(named(new QLineEdit, "search", "Search"))
{
    setObjectName("topBar");
    setAttribute(Qt::WA_StyledBackground);
    connectSearch(search);
    setUpTabs(document);
    QLabel* hits = named(makeNote(), "searchStatus");
    hits->setWordWrap(false);
    hits->setMinimumWidth(40);
    hits->hide();

    auto* exportButton = withRole(new QPushButton("Export…"), "primary");
    connect(exportButton, &QPushButton::clicked, this, &TopBar::exportRequested);
    connect(&search, &Search::changed, this, [this, hits, exportButton, &search] {
        constexpr int RoomForBoth = 1200;
        exportButton->setVisible(search.status().isEmpty() || width() >= RoomForBoth);
        showText(*hits, search.status());
    });

    makeRow(this,
            {grown(makeGraphPicker(document, view, *this), 4), m_tabs, spareRoom(1), hits, grown(m_searchBox, 3),
             exportButton},
            QMargins(10, 6, 10, 7), 6);
}

void TopBar::setUpTabs(OpenDocument& document)
{
    m_tabs->setDrawBase(false);
    m_tabs->setExpanding(false);
    m_tabs->setUsesScrollButtons(false);
    m_tabs->setTabToolTip(m_tabs->addTab("Overview"), "What torch.compile did, and what to fix first");
    m_tabs->setTabToolTip(m_tabs->addTab("Structure"), "Show the graph with the findings of every lens");
    for (const Lens& lens : allLenses())
        m_tabs->setTabToolTip(m_tabs->addTab(toQt(lens.title)), toQt(lens.purpose));
    m_tabs->setTabVisible(0, false);
    connect(m_tabs, &QTabBar::currentChanged, this, [this](int tab) {
        if (tab > 0)
            m_view.setLens(lensAt(tab - 1));
        emit pageChanged();
    });
    // A reload announces the lens too, and leaves the page as it is.
    connect(&m_view, &View::lensChanged, this, [this, lens = m_view.lens()]() mutable {
        if (std::exchange(lens, m_view.lens()) != m_view.lens())
            showOverview(false);
    });
    connect(&m_view, &View::revealRequested, this, [this] { showOverview(false); });
    connect(&document, &OpenDocument::modelChanged, this, [this, &document](bool sameGraph) {
        const bool isOffered = !document.comparison() && !overviewLogs(*document.ownGraph().model).empty();
        if (!sameGraph || !isOffered)
            showOverview(false);
        m_tabs->setTabVisible(0, isOffered);
    });
    const auto isSaved = std::make_shared<bool>();
    connect(&document, &OpenDocument::aboutToOpen, this,
            [isSaved](const SavedView& view) { *isSaved = !view.graphTitle.empty(); });
    connect(&document, &OpenDocument::documentOpened, this,
            [this, &document, isSaved] { chooseFirstPage(document, *isSaved); });
    connect(&document, &OpenDocument::comparisonChanged, this,
            [this, &document] { m_tabs->setEnabled(!document.comparison()); });
}

void TopBar::chooseFirstPage(const OpenDocument& document, bool isSaved)
{
    const bool hasNoGraph = isBlank(*document.model());
    if (isSaved && !hasNoGraph)
        return;
    const bool keepsLens = m_view.lens() && !hasNoGraph && !document.model()->graph.info.made; // as --lens asks
    for (const LensUi& row : allLensUis()) {
        if (row.opensWith && row.opensWith(document) && !keepsLens)
            return m_view.setLens(findLens(row.id));
    }
    showOverview(hasNoGraph || std::ranges::any_of(overviewLogs(*document.ownGraph().model), [](const auto* log) {
                     return log->frames.size() > 1 && log->frames.front().id != log->frames.back().id;
                 }));
}

bool TopBar::hasOverview() const
{
    return m_tabs->isTabVisible(0);
}

bool TopBar::showsOverview() const
{
    return m_tabs->currentIndex() == 0;
}

void TopBar::showOverview(bool shown)
{
    m_tabs->setCurrentIndex(shown && hasOverview() ? 0 : positionOf(m_view.lens()) + 1);
}

void TopBar::connectSearch(Search& search)
{
    m_searchBox->setPlaceholderText("Search   op:linear  dtype:float32  module:mlp");
    m_searchBox->setToolTip("Words, /regular expressions/, or op: module: dtype: shape: device: file:\n"
                            "Enter goes to the next hit, and Shift+Enter to the one before.");
    m_searchBox->setMaximumWidth(360);
    m_searchBox->setMinimumWidth(80);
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
