#include "ui/window/MainWindow.h"

#include "core/lenses/cycles/ranks/Ranks.h"
#include "core/lenses/step/StepHeadline.h"
#include "ui/canvas/Canvas.h"
#include "ui/canvas/CanvasInput.h"
#include "ui/canvas/CanvasOverlays.h"
#include "ui/canvas/NoteMenu.h"
#include "ui/panels/FindingsPanel.h"
#include "ui/panels/LensPanels.h"
#include "ui/panels/Panels.h"
#include "ui/panels/Parts.h"
#include "ui/panels/Shortening.h"
#include "ui/panels/overview/OverviewPage.h"
#include "ui/panels/step/StepPanels.h"
#include "ui/scene/QtText.h"
#include "ui/session/Blank.h"
#include "ui/session/Search.h"
#include "ui/window/Banner.h"
#include "ui/window/FileActions.h"
#include "ui/window/Keyboard.h"
#include "ui/window/Menus.h"
#include "ui/window/PictureActions.h"
#include "ui/window/Splitter.h"
#include "ui/window/Style.h"
#include "ui/window/TopBar.h"
#include "ui/window/WelcomePage.h"
#include "ui/window/WorkspaceActions.h"

#include <QDir>
#include <QDropEvent>
#include <QMenu>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>
#include <QStatusBar>

namespace fxlens {
namespace {

/// The one file or folder that was opened, or else the file of the graph that is shown.
QString fileNameOf(const OpenDocument& document)
{
    const std::string& path =
        document.paths().size() == 1 ? document.paths().front() : document.model()->graph.info.file;
    return displayed(QDir(toQt(path)).dirName().toStdString(), 80);
}

/// So that a graph's own `no cycles` does not stand alone beside a deadlock.
std::string faultAcrossRanks(const OpenDocument& document)
{
    return !document.ranks() || document.ranks()->status.empty() ? "" : " · " + document.ranks()->status;
}

} // namespace

MainWindow::MainWindow(const WindowOptions& options)
    : m_remembers(options.remembers)
    , m_dark(options.dark)
    , m_search(std::make_unique<Search>(m_document, m_view))
    , m_canvas(new Canvas(m_document, m_edits, m_view, *m_search))
    , m_workspaces(std::make_unique<WorkspaceActions>(*m_canvas, options.remembers))
    , m_files(std::make_unique<FileActions>(m_document, *m_workspaces, *this, options.remembers))
    , m_pictures(std::make_unique<PictureActions>(*m_canvas))
    , m_topBar(new TopBar(m_document, m_view, *m_search))
    , m_pages(new QStackedWidget)
{
    if (const QVariant dark = m_remembers ? QSettings().value("dark") : QVariant(); dark.isValid() && !m_dark)
        m_dark = dark.toBool();
    applyTheme();
    setWindowTitle("fxlens");
    setWindowIcon(QIcon(":/icons/fxlens.svg"));
    setAcceptDrops(true);

    m_pages->addWidget(makeWelcomePage(m_document, *m_files));
    m_pages->addWidget(makeWorkPage());
    m_pages->addWidget(makeOverviewPage(m_document, m_view, [this] { m_topBar->showOverview(false); }));
    auto* centre = makeFocusScope(*m_canvas);
    makeColumn(centre, {m_topBar, grown(m_pages)}, QMargins(), 0);
    setCentralWidget(centre);
    m_topBar->hide();
    addBanner();
    addStatusBar();
    addMenus(*this);
    watchControls(*this);
    resize(1440, 900);
    restorePreferences();

    connect(m_topBar, &TopBar::exportRequested, m_pictures.get(), &PictureActions::showDialog);
    connect(m_topBar, &TopBar::searchLeft, m_canvas, qOverload<>(&QWidget::setFocus));
    connect(&m_document, &OpenDocument::documentOpened, m_canvas, qOverload<>(&QWidget::setFocus));
    const auto showPage = [this] {
        if (!m_document.model())
            return;
        m_topBar->show();
        m_pages->setCurrentIndex(m_topBar->showsOverview() ? 2 : 1);
        showTitle();
    };
    connect(&m_document, &OpenDocument::modelChanged, this, showPage);
    connect(m_topBar, &TopBar::pageChanged, this, showPage);
    connect(m_workspaces.get(), &WorkspaceActions::stateChanged, this, &MainWindow::showTitle);
}

void MainWindow::showTitle()
{
    if (!m_document.model())
        return;
    QString name = m_workspaces->path().isEmpty() ? fileNameOf(m_document) : QFileInfo(m_workspaces->path()).fileName();
    setWindowTitle(name.replace("[*]", "[*][*]") + "[*] – fxlens");
    setWindowModified(m_workspaces->isModified());
}

/// The widgets refer to the members, so they go first.
MainWindow::~MainWindow()
{
    m_edits.disconnect();
    m_document.disconnect();
    m_view.disconnect();
    m_edits.undoStack().disconnect();
    delete findChild<QWidget*>("scriptPreview");
    delete findChild<QWidget*>("exportDialog");
    delete centralWidget();
}

LensHost MainWindow::lensHost()
{
    return {m_document, m_edits, m_view, std::bind_front(&CanvasInput::pickNode, m_canvas->findChild<CanvasInput*>())};
}

QWidget* MainWindow::makeWorkPage()
{
    const LensHost host = lensHost();
    addOverlays(*m_canvas);
    connect(m_canvas, &Canvas::menuRequested, this, [this, host](QPoint point) {
        m_canvas->popUp(point, [&](QMenu& menu) {
            addAnnotateActions(menu, *m_canvas);
            menu.addSeparator();
            fillNodeMenu(menu, *m_canvas, host);
        });
    });
    QWidget* plans = makePlansPane(m_document, m_edits, m_view, [this] { emit m_topBar->pageChanged(); });
    QList<Splitter::Pane> panes{
        {makeStepChart(m_document, m_view), 360}, {plans, Splitter::TheRest}, {m_canvas, Splitter::TheRest}};
    for (const LensUi& row : allLensUis()) {
        if (row.makePane)
            panes.push_back({row.makePane(host), row.paneHeight});
    }
    panes.push_back({new FindingsPanel(m_document, m_edits, m_view)});
    auto* middle = new Splitter("centre", Qt::Vertical, panes, 0.4);
    // The details come and go under the lens's panel, so that its answer and a row that is clicked stay where they are.
    auto* right =
        new Splitter("right", Qt::Vertical,
                     {{makeLensPanels(host), Splitter::TheRest}, {makeDetailsPanel(m_document, m_view)}}, 0.45);
    right->setMinimumWidth(330);
    auto* outline = makeOutlinePanel(m_document, m_view);
    outline->setContextMenuPolicy(Qt::CustomContextMenu);
    connect(outline, &QWidget::customContextMenuRequested, this,
            [this, outline](QPoint point) { emit m_canvas->menuRequested(outline->mapToGlobal(point)); });
    const auto showPicture = [this, outline, plans] {
        for (QWidget* part : std::initializer_list<QWidget*>{m_canvas, outline})
            part->setHidden(!plans->isHidden() || (m_document.model() && isBlank(*m_document.model())));
    };
    connect(&m_document, &OpenDocument::modelChanged, this, showPicture);
    connect(m_topBar, &TopBar::pageChanged, this, showPicture);
    auto* left = new Splitter("left", Qt::Horizontal, {{outline, 320}, {middle, Splitter::TheRest}}, 0.24);
    return new Splitter("columns", Qt::Horizontal, {{left, Splitter::TheRest}, {right, 460}}, 0.28);
}

void MainWindow::addBanner()
{
    auto* banner = new Banner(m_document, m_view, m_pages);
    const auto place = [this, banner] {
        const bool showsCanvas = m_document.model() && !m_canvas->isHidden() && !m_topBar->showsOverview();
        banner->floatOver(showsCanvas ? *m_canvas : static_cast<QWidget&>(*m_pages));
    };
    connect(&m_document, &OpenDocument::modelChanged, banner, place);
    connect(m_topBar, &TopBar::pageChanged, banner, place);
    connect(&m_edits, &Edits::failed, banner, &Banner::showProblem);
    connect(m_workspaces.get(), &WorkspaceActions::failed, banner, &Banner::showProblem);
    connect(m_workspaces.get(), &WorkspaceActions::saved, banner,
            [banner](const QString& path) { banner->showBriefly("Saved " + path); });
    connect(m_files.get(), &FileActions::failed, banner, &Banner::showProblem);
    connect(m_pictures.get(), &PictureActions::failed, banner, &Banner::showProblem);
    connect(m_pictures.get(), &PictureActions::done, banner, &Banner::showBriefly);
    connect(m_canvas->findChild<CanvasInput*>(), &CanvasInput::promptChanged, banner, [banner](const QString& prompt) {
        banner->showPrompt(prompt.isEmpty() ? prompt : prompt + ". Esc cancels.");
    });
}

void MainWindow::addStatusBar()
{
    QLabel* summary = named(makeLine(), "summary");
    QLabel* engine = makeNote();
    engine->setWordWrap(false);
    statusBar()->setSizeGripEnabled(false);
    statusBar()->addWidget(summary, 1);
    statusBar()->addPermanentWidget(engine);

    const auto refresh = [this, summary, engine] {
        if (!m_document.model())
            return;
        const auto& producer = m_document.model()->graph.info.producer;
        const std::string torch = producer.contains("torch") ? concat(" · torch ", producer.at("torch")) : "";
        const std::string ofGraph = m_topBar->showsOverview() || isBlank(*m_document.model()) ? ""
                                    : m_document.comparison()
                                        ? m_document.analysis()->overview->summary
                                        : step::statusText(*m_document.analysis(), m_document.step());
        summary->setText(
            fileNameOf(m_document) +
            displayed(concat(torch, faultAcrossRanks(m_document), ofGraph.empty() ? "" : " · ", ofGraph), 600));
        engine->setToolTip(m_document.analysis()->engineNote.empty()
                               ? QString()
                               : plainTooltip(toQt(m_document.analysis()->engineNote)));
        const double percent = m_canvas->camera().scale * 100;
        const QString zoom = QString(" · %1%").arg(percent, 0, 'f', percent < 1 ? 2 : 0);
        engine->setText("Engine: " + toQt(m_document.analysis()->engine).toUpper() +
                        (engine->toolTip().isEmpty() ? "" : ", since CUDA failed") +
                        (m_topBar->showsOverview() || m_canvas->isHidden() ? QString() : zoom));
    };
    connect(&m_document, &OpenDocument::analysisChanged, this, refresh);
    connect(&m_document, &OpenDocument::stepChanged, this, refresh);
    connect(m_canvas, &Canvas::cameraChanged, this, refresh);
    connect(m_topBar, &TopBar::pageChanged, this, refresh);
}

void MainWindow::applyTheme()
{
    const Theme& theme = Theme::of(m_dark.value_or(desktopIsDark()));
    applyStyle(*this, theme);
    m_canvas->setTheme(theme);
}

void MainWindow::setDarkChoice(std::optional<bool> dark)
{
    m_dark = dark;
    applyTheme();
    if (m_remembers && dark)
        QSettings().setValue("dark", *dark);
    else if (m_remembers)
        QSettings().remove("dark");
}

void MainWindow::restorePreferences()
{
    if (!m_remembers)
        return;
    const QSettings settings;
    if (!restoreGeometry(settings.value("geometry").toByteArray()))
        resize(size().boundedTo(screen()->availableSize()));
    for (Splitter* splitter : centralWidget()->findChildren<Splitter*>())
        splitter->restore(settings);
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    event->setAccepted(m_workspaces->mayDiscard());
    if (!m_remembers || !event->isAccepted())
        return;
    QSettings settings;
    settings.setValue("geometry", saveGeometry());
    for (const Splitter* splitter : centralWidget()->findChildren<Splitter*>())
        splitter->save(settings);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event)
{
    event->setDropAction(Qt::CopyAction); // a move would have the source delete its file
    event->setAccepted(!event->source() && (event->mimeData()->hasUrls() || event->mimeData()->hasText()));
}

void MainWindow::dropEvent(QDropEvent* event)
{
    event->setDropAction(Qt::CopyAction);
    event->setAccepted(m_files->openData(*event->mimeData(), "dropped text"));
}

} // namespace fxlens
