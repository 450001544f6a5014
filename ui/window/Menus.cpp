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
#include "ui/window/CommandPalette.h"
#include "ui/window/CompareActions.h"
#include "ui/window/FileActions.h"
#include "ui/window/MainWindow.h"
#include "ui/window/NodeMenu.h"
#include "ui/window/PanelMenu.h"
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
<tr><td>Esc</td><td>Leave the focus, or select nothing</td></tr>
</table>)";

class MenuBuilder
{
public:
    explicit MenuBuilder(MainWindow& window)
        : m_window(window)
        , m_document(window.document())
        , m_edits(window.edits())
        , m_view(window.view())
        , m_canvas(window.canvas())
    {
    }

    void addFileMenu(QMenu& menu)
    {
        FileActions& files = m_window.files();
        add(menu, "&Open…", {QKeySequence::Open}, [&files] { files.chooseFiles(); });
        add(menu, "Open &Folder…", {Qt::CTRL | Qt::SHIFT | Qt::Key_O}, [&files] { files.chooseFolder(); });
        QMenu* recent = menu.addMenu("Open &Recent");
        QObject::connect(&menu, &QMenu::aboutToShow, recent, [recent, &files] {
            recent->clear();
            for (const QString& path : files.recentFiles())
                recent->addAction(menuText(path.toStdString(), 400), recent, [&files, path] { files.open({path}); });
            recent->setEnabled(!recent->isEmpty());
        });
        QMenu* samples = menu.addMenu("Open &Sample");
        for (const Sample& sample : allSamples())
            add(*samples, sample.title, {}, [&document = m_document, sample] { openSample(document, sample); });
        enableWhen(add(menu, "Re&load", {Qt::Key_F5}, [&document = m_document] { document.reload(); }), m_document,
                   &OpenDocument::documentOpened, [&document = m_document] { return !document.paths().empty(); });
        menu.addSeparator();
        addCompareActions(menu, m_document, m_view);
        menu.addSeparator();
        WorkspaceActions& workspaces = m_window.workspaces();
        addForGraph(menu, "Save &Workspace", {QKeySequence::Save}, [&workspaces] { workspaces.save(); });
        addForGraph(menu, "Save Workspace &As…", {Qt::CTRL | Qt::SHIFT | Qt::Key_S},
                    [&workspaces] { workspaces.saveAs(); });
        addForGraph(menu, "&Python Script…", {Qt::CTRL | Qt::Key_P},
                    [&window = m_window] { showScriptPreview(window.document(), window); });
        addForGraph(menu, "&Export Diagram…", {Qt::CTRL | Qt::Key_E},
                    [&pictures = m_window.pictures()] { pictures.showDialog(); });
        menu.addSeparator();
        add(menu, "&Quit", {Qt::CTRL | Qt::Key_Q}, [&window = m_window] { window.close(); });
    }

    void addEditMenu(QMenu& menu)
    {
        adopt(menu, m_edits.undoStack().createUndoAction(&menu, "&Undo"), "Undo")->setShortcuts(QKeySequence::Undo);
        adopt(menu, m_edits.undoStack().createRedoAction(&menu, "&Redo"), "Redo")
            ->setShortcuts({Qt::CTRL | Qt::SHIFT | Qt::Key_Z, Qt::CTRL | Qt::Key_Y});
        menu.addSeparator();
        addForGraph(menu, "&Copy as Image", {Qt::CTRL | Qt::SHIFT | Qt::Key_C},
                    [&pictures = m_window.pictures()] { pictures.copyImage(); });
        add(menu, "&Paste a Graph", {QKeySequence::Paste}, [&files = m_window.files()] { files.paste(); });
        menu.addSeparator();
        addForGraph(menu, "&Find", {QKeySequence::Find, Qt::Key_Slash},
                    [&bar = m_window.topBar()] { bar.focusSearch(); });
        addForGraph(menu, "Find &Next", {Qt::Key_F3}, [&search = m_window.search()] { search.step(1); });
        addForGraph(menu, "Find Pre&vious", {Qt::SHIFT | Qt::Key_F3},
                    [&search = m_window.search()] { search.step(-1); });
        menu.addSeparator();
        QMenu* selection = menu.addMenu("&Selection");
        QObject::connect(selection, &QMenu::aboutToShow, selection, [selection, &window = m_window] {
            selection->clear();
            fillNodeMenu(*selection, window.canvas(), window.lensHost());
        });
        add(menu, "Source &Editor…", {}, [&window = m_window] { chooseEditor(&window); });
    }

    void addAnnotateMenu(QMenu& menu)
    {
        addAnnotateActions(menu, m_canvas);
        addForGraph(menu, "Note from the &Finding", {Qt::CTRL | Qt::SHIFT | Qt::Key_N},
                    [&window = m_window] { window.findChild<FindingsPanel*>()->noteCurrent(); });
        addForGraph(menu, "Tit&le…", {}, [&canvas = m_canvas] { askForTitle(canvas); });
        menu.addSeparator();
        addForGraph(menu, "&Next Note", {Qt::SHIFT | Qt::Key_N}, [&edits = m_edits, &view = m_view] {
            const std::size_t next = view.selectedNote() ? *view.selectedNote() + 1 : 0;
            view.selectNote(next < edits.settings().annotations.notes.size() ? next : 0, View::Reveal::Yes);
        });
        addSelectedNoteActions(menu, m_canvas);
    }

    void addViewMenu(QMenu& menu)
    {
        Canvas& canvas = m_canvas;
        OpenDocument& document = m_document;
        View& view = m_view;
        add(menu, "Command &Palette…", {Qt::CTRL | Qt::Key_K, Qt::CTRL | Qt::SHIFT | Qt::Key_P},
            [&window = m_window] { showCommandPalette(window); });
        menu.addSeparator();
        auto* history = new History(canvas);
        QAction* back = add(menu, "&Back", {Qt::ALT | Qt::Key_Left, Qt::Key_Back}, [history] { history->goBack(); });
        QAction* forward =
            add(menu, "&Forward", {Qt::ALT | Qt::Key_Right, Qt::Key_Forward}, [history] { history->goForward(); });
        const auto followHistory = [=] {
            back->setEnabled(history->canGoBack());
            forward->setEnabled(history->canGoForward());
        };
        QObject::connect(history, &History::changed, back, followHistory);
        followHistory();
        menu.addSeparator();

        const auto zoom = [&canvas](double factor) { canvas.zoomAt(QRectF(canvas.rect()).center(), factor); };
        addForGraph(menu, "Zoom &In", {Qt::Key_Plus, Qt::Key_Equal, Qt::CTRL | Qt::Key_Plus, Qt::CTRL | Qt::Key_Equal},
                    [zoom] { zoom(1.25); });
        addForGraph(menu, "Zoom &Out", {Qt::Key_Minus, Qt::CTRL | Qt::Key_Minus}, [zoom] { zoom(0.8); });
        addForGraph(menu, "&Actual Size", {Qt::CTRL | Qt::Key_0}, [zoom, &canvas] { zoom(1 / canvas.camera().scale); });
        addForGraph(menu, "Fi&t", {Qt::Key_F}, [&canvas] { canvas.fit(); });
        menu.addSeparator();

        addForGraph(menu, "Open All &Groups", {}, [&document, &view] {
            view.setState({openToDepth(*document.model(), SIZE_MAX), view.state().focus});
        });
        addForGraph(menu, "&Reset Groups", {Qt::Key_Home}, [&document, &view, &canvas] {
            view.select({});
            view.setState({initialOpenGroups(*document.model())});
            canvas.returnToStart();
        });
        QAction* flat =
            add(menu, "F&lat, without Groups", {}, [&document, &view] { view.setFlat(!document.isFlat()); });
        checkWhen(menu, flat, [&document] { return document.isFlat(); });
        QAction* fold =
            add(menu, "Fold &Kernels", {Qt::Key_K}, [&view] { view.setFoldsKernels(!view.foldsKernels()); });
        checkWhen(menu, fold, [&view] { return view.foldsKernels(); });
        enableWhen(fold, m_view, &View::sceneChanged,
                   [&view] { return view.scene() && !view.scene()->marks().outlines.empty(); });
        menu.addSeparator();
        addChoices(*menu.addMenu("La&yout"),
                   {{"&Layered", LayoutEngine::Layered}, {"&Graphviz dot", LayoutEngine::Dot}},
                   std::function([&view] { return view.layoutEngine(); }),
                   [&view](LayoutEngine engine) { view.setLayoutEngine(engine); });
        addChoices(*menu.addMenu("T&heme"), {{"&System", std::nullopt}, {"&Light", false}, {"&Dark", true}},
                   std::function([&window = m_window] { return window.darkChoice(); }),
                   [&window = m_window](std::optional<bool> dark) { window.setDarkChoice(dark); });
    }

    void addLensMenu(QMenu& menu)
    {
        std::vector<std::pair<QString, const Lens*>> lenses{{"Structure", nullptr}};
        for (const Lens& lens : allLenses())
            lenses.emplace_back(toQt(lens.title), &lens);
        addChoices(menu, lenses, std::function([&view = m_view] { return view.lens(); }),
                   [&view = m_view](const Lens* lens) { view.setLens(lens); });
        int number = 0;
        for (QAction* action : menu.actions())
            action->setShortcut(QString("Ctrl+%1").arg(++number));
        menu.addSeparator();
        QMenu* panel = menu.addMenu("This Lens's &Panel");
        QObject::connect(&menu, &QMenu::aboutToShow, panel, [panel, &window = m_window] {
            panel->clear();
            for (QMenu* choices : panel->findChildren<QMenu*>())
                choices->deleteLater();
            if (window.document().model())
                addPanelActions(*panel, *window.findChild<QWidget*>("lensPanels"));
            panel->setEnabled(!panel->isEmpty());
        });
    }

    void addHelpMenu(QMenu& menu)
    {
        add(menu, "&Mouse and Keys", {Qt::Key_F1},
            [&window = m_window] { QMessageBox::about(&window, "Mouse and Keys", KeysHelp); });
        add(menu, "&About fxlens", {}, [&window = m_window] {
            QMessageBox::about(&window, "About fxlens",
                               "fxlens " + QApplication::applicationVersion() +
                                   "\nAn inspector for PyTorch model graphs.\nMIT licence.");
        });
    }

private:
    static QAction* adopt(QMenu& menu, QAction* action, const QString& text)
    {
        action->setObjectName(objectNameFor(text));
        menu.addAction(action);
        return action;
    }

    static QAction* add(QMenu& menu, const QString& text, const QList<QKeySequence>& keys,
                        const std::function<void()>& act)
    {
        QAction* action = adopt(menu, new QAction(text, &menu), text);
        action->setShortcuts(keys);
        QObject::connect(action, &QAction::triggered, action, act);
        return action;
    }

    template <typename Sender>
    static void enableWhen(QAction* action, Sender& sender, void (Sender::*signal)(),
                           const std::function<bool()>& holds)
    {
        action->setEnabled(holds());
        QObject::connect(&sender, signal, action, [action, holds] { action->setEnabled(holds()); });
    }

    void addForGraph(QMenu& menu, const QString& text, const QList<QKeySequence>& keys,
                     const std::function<void()>& act)
    {
        enableWhen(add(menu, text, keys, act), m_document, &OpenDocument::documentOpened,
                   [&document = m_document] { return document.model() != nullptr; });
    }

    static void checkWhen(QMenu& menu, QAction* action, const std::function<bool()>& holds)
    {
        action->setCheckable(true);
        QObject::connect(&menu, &QMenu::aboutToShow, action, [action, holds] { action->setChecked(holds()); });
    }

    template <typename T, typename Set>
    static void addChoices(QMenu& menu, const std::type_identity_t<std::vector<std::pair<QString, T>>>& choices,
                           const std::function<T()>& current, Set set)
    {
        auto* group = new QActionGroup(&menu);
        for (const auto& choice : choices) {
            const T value = choice.second;
            checkWhen(menu, group->addAction(add(menu, choice.first, {}, [set, value] { set(value); })),
                      [current, value] { return current() == value; });
        }
    }

    MainWindow& m_window;
    OpenDocument& m_document;
    Edits& m_edits;
    View& m_view;
    Canvas& m_canvas;
};

} // namespace

void addMenus(MainWindow& window)
{
    MenuBuilder builder(window);
    QMenuBar& bar = *window.menuBar();
    builder.addFileMenu(*bar.addMenu("&File"));
    builder.addEditMenu(*bar.addMenu("&Edit"));
    builder.addViewMenu(*bar.addMenu("&View"));
    builder.addAnnotateMenu(*bar.addMenu("&Annotate"));
    builder.addLensMenu(*bar.addMenu("&Lens"));
    builder.addHelpMenu(*bar.addMenu("&Help"));
}

} // namespace fxlens
