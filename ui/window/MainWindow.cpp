#include "ui/window/MainWindow.h"

#include "core/lenses/cycles/ranks/Ranks.h"
#include "ui/canvas/Canvas.h"
#include "ui/canvas/CanvasInput.h"
#include "ui/canvas/CanvasOverlays.h"
#include "ui/canvas/NodeMenu.h"
#include "ui/panels/DetailsPanel.h"
#include "ui/panels/FindingsPanel.h"
#include "ui/panels/LensPanels.h"
#include "ui/panels/OutlinePanel.h"
#include "ui/panels/Parts.h"
#include "ui/panels/memory/MemoryTimeline.h"
#include "ui/panels/ranks/LanesView.h"
#include "ui/scene/QtText.h"
#include "ui/session/Search.h"
#include "ui/session/Session.h"
#include "ui/window/Banner.h"
#include "ui/window/FileActions.h"
#include "ui/window/Menus.h"
#include "ui/window/PictureActions.h"
#include "ui/window/Style.h"
#include "ui/window/TopBar.h"
#include "ui/window/WelcomePage.h"
#include "ui/window/WorkspaceActions.h"

#include <QDir>
#include <QDropEvent>
#include <QLabel>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QSplitter>
#include <QStatusBar>
#include <QVBoxLayout>

namespace fxlens {
namespace {

/// The widget at `growing` takes any new room. The others start at their `sizes`.
QSplitter* makeSplitter(const char* name, Qt::Orientation orientation, const QList<QWidget*>& widgets,
                        const QList<int>& sizes, int growing)
{
    auto* splitter = new QSplitter(orientation);
    splitter->setObjectName(name);
    splitter->setHandleWidth(1);
    for (QWidget* widget : widgets)
        splitter->addWidget(widget);
    splitter->setStretchFactor(growing, 1);
    splitter->setCollapsible(growing, false);
    splitter->setSizes(sizes);
    return splitter;
}

/// The one file or folder that was opened, or else the file of the graph that is shown.
QString fileNameOf(const Session& session)
{
    const std::string& path = session.paths().size() == 1 ? session.paths().front() : session.model()->graph.info.file;
    return displayed(QDir(toQt(path)).dirName().toStdString(), 80);
}

/// So that a graph's own `no cycles` does not stand alone beside a deadlock.
std::string faultAcrossRanks(const Session& session)
{
    if (!session.ranks() || session.ranks()->findings.empty())
        return {};
    const ranks::RankFinding& worst =
        *std::ranges::max_element(session.ranks()->findings, {}, &ranks::RankFinding::severity);
    return worst.severity == Severity::Note ? "" : concat(" · ", worst.code, " across ranks");
}

} // namespace

MainWindow::MainWindow(const WindowOptions& options)
    : m_remembers(options.remembers)
    , m_dark(options.dark)
    , m_session(std::make_unique<Session>())
    , m_search(std::make_unique<Search>(*m_session))
    , m_canvas(new Canvas(*m_session, *m_search))
    , m_workspaces(std::make_unique<WorkspaceActions>(*m_canvas, options.remembers))
    , m_files(std::make_unique<FileActions>(*m_session, *m_workspaces, *this, options.remembers))
    , m_pictures(std::make_unique<PictureActions>(*m_canvas))
    , m_topBar(new TopBar(*m_session, *m_search))
    , m_pages(new QStackedWidget)
{
    if (const QVariant dark = m_remembers ? QSettings().value("dark") : QVariant(); dark.isValid() && !m_dark)
        m_dark = dark.toBool();
    applyTheme();
    setWindowTitle("fxlens");
    setWindowIcon(QIcon(":/icons/fxlens.svg"));
    setAcceptDrops(true);

    m_pages->addWidget(new WelcomePage(*m_session, *m_files));
    m_pages->addWidget(makeWorkPage());
    auto* centre = new QWidget;
    auto* layout = new QVBoxLayout(centre);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(m_topBar);
    layout->addWidget(m_pages, 1);
    setCentralWidget(centre);
    m_topBar->hide();
    addBanner();
    addStatusBar();
    addMenus(*this);
    resize(1440, 900);
    restorePreferences();

    connect(m_topBar, &TopBar::exportRequested, m_pictures.get(), &PictureActions::showDialog);
    connect(m_topBar, &TopBar::searchLeft, m_canvas, qOverload<>(&QWidget::setFocus));
    connect(m_session.get(), &Session::documentOpened, m_canvas, qOverload<>(&QWidget::setFocus));
    connect(m_session.get(), &Session::modelChanged, this, [this] {
        m_topBar->show();
        m_pages->setCurrentIndex(1);
        showTitle();
    });
    connect(m_workspaces.get(), &WorkspaceActions::stateChanged, this, &MainWindow::showTitle);
}

void MainWindow::showTitle()
{
    if (!m_session->model())
        return;
    QString name = m_workspaces->path().isEmpty() ? fileNameOf(*m_session) : QFileInfo(m_workspaces->path()).fileName();
    setWindowTitle(name.replace("[*]", "[*][*]") + "[*] – fxlens");
    setWindowModified(m_workspaces->isModified());
}

/// The widgets refer to the session, so they go first.
MainWindow::~MainWindow()
{
    m_session->disconnect();
    m_session->undoStack().disconnect();
    delete findChild<QWidget*>("scriptPreview");
    delete findChild<QWidget*>("exportDialog");
    delete centralWidget();
}

QWidget* MainWindow::makeWorkPage()
{
    addOverlays(*m_canvas);
    auto* timeline = new MemoryTimeline(*m_session);
    QSplitter* middle = makeSplitter("centre", Qt::Vertical,
                                     {m_canvas, timeline, makeLanesPane(*m_session), new FindingsPanel(*m_session)},
                                     {660, 150, 170, 130}, 0);
    timeline->hide();
    connect(m_session.get(), &Session::lensChanged, timeline,
            [this, timeline] { timeline->setVisible(m_session->lens() == findLens("memory")); });
    QSplitter* right =
        makeSplitter("right", Qt::Vertical, {new DetailsPanel(*m_session), new LensPanels(*m_session)}, {250, 540}, 1);
    right->setStretchFactor(0, 1);
    auto* outline = new OutlinePanel(*m_session);
    outline->setContextMenuPolicy(Qt::CustomContextMenu);
    connect(outline, &QWidget::customContextMenuRequested, this, [this, outline](QPoint point) {
        popUpNodeMenu(*m_canvas, *m_canvas->findChild<CanvasInput*>(), outline->mapToGlobal(point));
    });
    return makeSplitter("columns", Qt::Horizontal, {outline, middle, right}, {260, 820, 360}, 1);
}

void MainWindow::addBanner()
{
    auto* banner = new Banner(*m_session, m_pages);
    connect(m_session.get(), &Session::modelChanged, banner, [this, banner] { banner->floatOver(*m_canvas); });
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
    QLabel* summary = makeNote();
    QLabel* engine = makeNote();
    summary->setObjectName("summary");
    summary->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    summary->setWordWrap(false);
    engine->setWordWrap(false);
    statusBar()->setSizeGripEnabled(false);
    statusBar()->addWidget(summary, 1);
    statusBar()->addPermanentWidget(engine);

    const auto refresh = [this, summary, engine] {
        if (!m_session->model())
            return;
        const auto& producer = m_session->model()->graph.info.producer;
        const std::string torch = producer.contains("torch") ? concat(" · torch ", producer.at("torch")) : "";
        summary->setText(fileNameOf(*m_session) + displayed(concat(torch, faultAcrossRanks(*m_session), " · ",
                                                                   m_session->analysis()->overview->summary)));
        engine->setToolTip(m_session->analysis()->engineNote.empty()
                               ? QString()
                               : plainTooltip(toQt(m_session->analysis()->engineNote)));
        const double percent = m_canvas->camera().scale * 100;
        engine->setText(QString("Engine: %1 · %2%")
                            .arg(toQt(m_session->analysis()->engine).toUpper() +
                                 (engine->toolTip().isEmpty() ? "" : ", since CUDA failed"))
                            .arg(percent, 0, 'f', percent < 1 ? 2 : 0));
    };
    connect(m_session.get(), &Session::analysisChanged, this, refresh);
    connect(m_canvas, &Canvas::cameraChanged, this, refresh);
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
    for (QSplitter* splitter : centralWidget()->findChildren<QSplitter*>())
        splitter->restoreState(settings.value("splitters/" + splitter->objectName()).toByteArray());
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    event->setAccepted(m_workspaces->mayDiscard());
    if (!m_remembers || !event->isAccepted())
        return;
    QSettings settings;
    settings.setValue("geometry", saveGeometry());
    for (const QSplitter* splitter : centralWidget()->findChildren<QSplitter*>()) {
        if (splitter->isVisible())
            settings.setValue("splitters/" + splitter->objectName(), splitter->saveState());
    }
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
