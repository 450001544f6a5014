#include "ui/window/Menus.h"

#include "ui/canvas/Canvas.h"
#include "ui/canvas/History.h"
#include "ui/canvas/NoteDialog.h"
#include "ui/canvas/NoteMenu.h"
#include "ui/panels/FindingsPanel.h"
#include "ui/panels/LensPanels.h"
#include "ui/panels/ScriptPreview.h"
#include "ui/panels/SourceFiles.h"
#include "ui/scene/QtText.h"
#include "ui/session/MenuText.h"
#include "ui/session/Search.h"
#include "ui/window/FileActions.h"
#include "ui/window/MainWindow.h"
#include "ui/window/PictureActions.h"
#include "ui/window/Samples.h"
#include "ui/window/TopBar.h"
#include "ui/window/WorkspaceActions.h"

#include <QActionGroup>
#include <QApplication>
#include <QMenuBar>
#include <QMessageBox>

namespace fxlens {
namespace {

constexpr auto KeysHelp = R"(<table cellpadding='3'>
<tr><td>Drag, or two fingers</td><td>Pan</td></tr>
<tr><td>Wheel, or pinch</td><td>Zoom at the pointer</td></tr>
<tr><td>Shift+wheel, Page Up, Page Down</td><td>Scroll</td></tr>
<tr><td>Double-click, Enter</td><td>Open or close a group</td></tr>
<tr><td>Backspace</td><td>Close the group around the selection</td></tr>
<tr><td>Up, Down</td><td>Go to an input, or to a user</td></tr>
<tr><td>Left, Right</td><td>Go to the box on that side</td></tr>
<tr><td>Ctrl+click, Shift+drag, Shift+arrow</td><td>Select several</td></tr>
<tr><td>N, H</td><td>Add a note to the selection, or highlight it</td></tr>
<tr><td>Right-click</td><td>All that can be done with a node, a group, an edge or a note</td></tr>
<tr><td>Ctrl+K</td><td>Find any command</td></tr>
<tr><td>Tab, Shift+Tab</td><td>Go to the next control, or to the one before</td></tr>
<tr><td>Esc</td><td>Return to the canvas; there, leave the focus or select nothing</td></tr>
</table>)";

QAction* addNamed(QMenu& menu, QAction* action, const QString& text)
{
    action->setObjectName(objectNameFor(text));
    menu.addAction(action);
    return action;
}

QAction* addCommand(QMenu& menu, const QString& text, const QList<QKeySequence>& keys, const std::function<void()>& act)
{
    QAction* action = addNamed(menu, new QAction(text, &menu), text);
    action->setShortcuts(keys);
    QObject::connect(action, &QAction::triggered, action, act);
    return action;
}

template <typename Sender>
void enableWhen(QAction* action, Sender& sender, void (Sender::*signal)(), const std::function<bool()>& holds)
{
    action->setEnabled(holds());
    QObject::connect(&sender, signal, action, [action, holds] { action->setEnabled(holds()); });
}

void addForGraph(QMenu& menu, OpenDocument& document, const QString& text, const QList<QKeySequence>& keys,
                 const std::function<void()>& act)
{
    enableWhen(addCommand(menu, text, keys, act), document, &OpenDocument::documentOpened,
               [&document] { return document.model() != nullptr; });
}

void checkWhen(QMenu& menu, QAction* action, const std::function<bool()>& holds)
{
    action->setCheckable(true);
    QObject::connect(&menu, &QMenu::aboutToShow, action, [action, holds] { action->setChecked(holds()); });
}

template <typename T, typename Set>
void addChoices(QMenu& menu, const std::type_identity_t<std::vector<std::pair<QString, T>>>& choices,
                const std::function<T()>& current, Set set)
{
    auto* group = new QActionGroup(&menu);
    for (const auto& choice : choices) {
        const T value = choice.second;
        checkWhen(menu, group->addAction(addCommand(menu, choice.first, {}, [set, value] { set(value); })),
                  [current, value] { return current() == value; });
    }
}

void addFileMenu(QMenu& menu, MainWindow& window)
{
    OpenDocument& document = window.document();
    FileActions& files = window.files();
    addCommand(menu, "&Open…", {QKeySequence::Open}, [&files] { files.chooseFiles(); });
    addCommand(menu, "Open &Folder…", {Qt::CTRL | Qt::SHIFT | Qt::Key_O}, [&files] { files.chooseFolder(); });
    QMenu* recent = menu.addMenu("Open &Recent");
    QObject::connect(&menu, &QMenu::aboutToShow, recent, [recent, &files] {
        recent->clear();
        for (const QString& path : files.recentFiles())
            recent->addAction(menuText(path.toStdString(), 400), recent, [&files, path] { files.open({path}); });
        recent->setEnabled(!recent->isEmpty());
    });
    QMenu* samples = menu.addMenu("Open &Sample");
    for (const std::span<const Sample> section : {questionSamples(), otherSamples()}) {
        samples->addSeparator();
        for (const Sample& sample : section)
            addCommand(*samples, sample.title, {}, [&document, &sample] { openSample(document, sample); });
    }
    enableWhen(addCommand(menu, "Re&load", {Qt::Key_F5}, [&document] { document.reload(); }), document,
               &OpenDocument::documentOpened, [&document] { return !document.paths().empty(); });
    menu.addSeparator();
    addCompareActions(menu, document, window.view());
    menu.addSeparator();
    WorkspaceActions& workspaces = window.workspaces();
    addForGraph(menu, document, "Save &Workspace", {QKeySequence::Save}, [&workspaces] { workspaces.save(); });
    addForGraph(menu, document, "Save Workspace &As…", {Qt::CTRL | Qt::SHIFT | Qt::Key_S},
                [&workspaces] { workspaces.saveAs(); });
    addForGraph(menu, document, "&Python Script…", {Qt::CTRL | Qt::Key_P},
                [&window] { showScriptPreview(window.document(), window); });
    addForGraph(menu, document, "&Export Diagram…", {Qt::CTRL | Qt::Key_E},
                [&pictures = window.pictures()] { pictures.showDialog(); });
    menu.addSeparator();
    addCommand(menu, "&Quit", {Qt::CTRL | Qt::Key_Q}, [&window] { window.close(); });
}

void addEditMenu(QMenu& menu, MainWindow& window)
{
    OpenDocument& document = window.document();
    Edits& edits = window.edits();
    addNamed(menu, edits.undoStack().createUndoAction(&menu, "&Undo"), "Undo")->setShortcuts(QKeySequence::Undo);
    addNamed(menu, edits.undoStack().createRedoAction(&menu, "&Redo"), "Redo")
        ->setShortcuts({Qt::CTRL | Qt::SHIFT | Qt::Key_Z, Qt::CTRL | Qt::Key_Y});
    menu.addSeparator();
    addForGraph(menu, document, "&Copy as Image", {Qt::CTRL | Qt::SHIFT | Qt::Key_C},
                [&pictures = window.pictures()] { pictures.copyImage(); });
    addCommand(menu, "&Paste a Graph", {QKeySequence::Paste}, [&files = window.files()] { files.paste(); });
    menu.addSeparator();
    addForGraph(menu, document, "&Find", {QKeySequence::Find, Qt::Key_Slash},
                [&bar = window.topBar()] { bar.focusSearch(); });
    addForGraph(menu, document, "Find &Next", {Qt::Key_F3}, [&search = window.search()] { search.step(1); });
    addForGraph(menu, document, "Find Pre&vious", {Qt::SHIFT | Qt::Key_F3},
                [&search = window.search()] { search.step(-1); });
    menu.addSeparator();
    QMenu* selection = menu.addMenu("&Selection");
    QObject::connect(selection, &QMenu::aboutToShow, selection, [selection, &window] {
        selection->clear();
        fillNodeMenu(*selection, window.canvas(), window.lensHost());
    });
    addCommand(menu, "Source &Editor…", {}, [&window] { chooseEditor(&window); });
}

void addAnnotateMenu(QMenu& menu, MainWindow& window)
{
    OpenDocument& document = window.document();
    Edits& edits = window.edits();
    View& view = window.view();
    Canvas& canvas = window.canvas();
    addAnnotateActions(menu, canvas);
    addForGraph(menu, document, "Note from the &Finding", {Qt::CTRL | Qt::SHIFT | Qt::Key_N},
                [&window] { window.findChild<FindingsPanel*>()->noteCurrent(); });
    addForGraph(menu, document, "Tit&le…", {}, [&canvas] { askForTitle(canvas); });
    menu.addSeparator();
    addForGraph(menu, document, "&Next Note", {Qt::SHIFT | Qt::Key_N}, [&edits, &view] {
        const std::size_t next = view.selectedNote() ? *view.selectedNote() + 1 : 0;
        view.selectNote(next < edits.settings().annotations.notes.size() ? next : 0, View::Reveal::Yes);
    });
    addSelectedNoteActions(menu, canvas);
}

void addViewMenu(QMenu& menu, MainWindow& window)
{
    OpenDocument& document = window.document();
    View& view = window.view();
    Canvas& canvas = window.canvas();
    addCommand(menu, "Command &Palette…", {Qt::CTRL | Qt::Key_K, Qt::CTRL | Qt::SHIFT | Qt::Key_P},
               [&window] { showCommandPalette(window); });
    menu.addSeparator();
    auto* history = new History(canvas);
    QAction* back = addCommand(menu, "&Back", {Qt::ALT | Qt::Key_Left, Qt::Key_Back}, [history] { history->goBack(); });
    QAction* forward =
        addCommand(menu, "&Forward", {Qt::ALT | Qt::Key_Right, Qt::Key_Forward}, [history] { history->goForward(); });
    const auto followHistory = [=] {
        back->setEnabled(history->canGoBack());
        forward->setEnabled(history->canGoForward());
    };
    QObject::connect(history, &History::changed, back, followHistory);
    followHistory();
    menu.addSeparator();

    const auto zoom = [&canvas](double factor) { canvas.zoomAt(QRectF(canvas.rect()).center(), factor); };
    addForGraph(menu, document, "Zoom &In",
                {Qt::Key_Plus, Qt::Key_Equal, Qt::CTRL | Qt::Key_Plus, Qt::CTRL | Qt::Key_Equal},
                [zoom] { zoom(1.25); });
    addForGraph(menu, document, "Zoom &Out", {Qt::Key_Minus, Qt::CTRL | Qt::Key_Minus}, [zoom] { zoom(0.8); });
    addForGraph(menu, document, "&Actual Size", {Qt::CTRL | Qt::Key_0},
                [zoom, &canvas] { zoom(1 / canvas.camera().scale); });
    addForGraph(menu, document, "Fi&t", {Qt::Key_F}, [&canvas] { canvas.fit(); });
    menu.addSeparator();

    addForGraph(menu, document, "Open All &Groups", {}, [&document, &view] {
        view.setState({openToDepth(*document.model(), SIZE_MAX), view.state().focus});
    });
    addForGraph(menu, document, "&Reset Groups", {Qt::Key_Home}, [&document, &view, &canvas] {
        view.select({});
        view.setState({initialOpenGroups(*document.model())});
        canvas.returnToStart();
    });
    QAction* flat =
        addCommand(menu, "F&lat, without Groups", {}, [&document, &view] { view.setFlat(!document.isFlat()); });
    checkWhen(menu, flat, [&document] { return document.isFlat(); });
    QAction* fold =
        addCommand(menu, "Fold &Kernels", {Qt::Key_K}, [&view] { view.setFoldsKernels(!view.foldsKernels()); });
    checkWhen(menu, fold, [&view] { return view.foldsKernels(); });
    enableWhen(fold, view, &View::sceneChanged,
               [&view] { return view.scene() && !view.scene()->marks().outlines.empty(); });
    menu.addSeparator();
    addChoices(*menu.addMenu("La&yout"), {{"&Layered", LayoutEngine::Layered}, {"&Graphviz dot", LayoutEngine::Dot}},
               std::function([&view] { return view.layoutEngine(); }),
               [&view](LayoutEngine engine) { view.setLayoutEngine(engine); });
    addChoices(*menu.addMenu("T&heme"), {{"&System", std::nullopt}, {"&Light", false}, {"&Dark", true}},
               std::function([&window] { return window.darkChoice(); }),
               [&window](std::optional<bool> dark) { window.setDarkChoice(dark); });
}

void addLensMenu(QMenu& menu, MainWindow& window)
{
    View& view = window.view();
    std::vector<std::pair<QString, const Lens*>> lenses{{"Structure", nullptr}};
    for (const Lens& lens : allLenses())
        lenses.emplace_back(toQt(lens.title), &lens);
    addChoices(menu, lenses, std::function([&view] { return view.lens(); }),
               [&view, &bar = window.topBar()](const Lens* lens) {
                   view.setLens(lens);
                   bar.showOverview(false);
               });
    int number = 0;
    for (QAction* action : menu.actions())
        action->setShortcut(QString("Ctrl+%1").arg(++number));
    enableWhen(addCommand(menu, "&Overview", {Qt::CTRL | Qt::SHIFT | Qt::Key_V},
                          [&bar = window.topBar()] { bar.showOverview(true); }),
               window.document(), &OpenDocument::analysisChanged,
               [&bar = window.topBar()] { return bar.hasOverview(); });
    menu.addSeparator();
    QMenu* panel = menu.addMenu("This Lens's &Panel");
    QObject::connect(&menu, &QMenu::aboutToShow, panel, [panel, &window] {
        panel->clear();
        for (QMenu* choices : panel->findChildren<QMenu*>())
            choices->deleteLater();
        if (window.document().model())
            addPanelActions(*panel, *window.findChild<QWidget*>("lensPanels"));
        panel->setEnabled(!panel->isEmpty());
    });
}

void addHelpMenu(QMenu& menu, MainWindow& window)
{
    addCommand(menu, "&Mouse and Keys", {Qt::Key_F1},
               [&window] { QMessageBox::about(&window, "Mouse and Keys", KeysHelp); });
    addCommand(menu, "&About fxlens", {}, [&window] {
        QMessageBox::about(&window, "About fxlens",
                           "fxlens " + QApplication::applicationVersion() +
                               "\nAn inspector for PyTorch model graphs.\nMIT licence.");
    });
}

} // namespace

void addMenus(MainWindow& window)
{
    QMenuBar& bar = *window.menuBar();
    addFileMenu(*bar.addMenu("&File"), window);
    addEditMenu(*bar.addMenu("&Edit"), window);
    addViewMenu(*bar.addMenu("&View"), window);
    addAnnotateMenu(*bar.addMenu("&Annotate"), window);
    addLensMenu(*bar.addMenu("&Lens"), window);
    addHelpMenu(*bar.addMenu("&Help"), window);
}

} // namespace fxlens
