#include "app/Input.h"
#include "app/QtEnvironment.h"
#include "app/SettingsFlags.h"
#include "core/base/Error.h"
#include "core/workspace/Renaming.h"
#include "ui/canvas/Canvas.h"
#include "ui/export/Export.h"
#include "ui/session/Comparison.h"
#include "ui/window/MainWindow.h"
#include "ui/window/TopBar.h"
#include "ui/window/WorkspaceActions.h"

#include <QApplication>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <new>

namespace fxlens {
namespace {

bool hasDisplay()
{
    return !qEnvironmentVariableIsEmpty("DISPLAY") || !qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") ||
           !qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM");
}

/// The flags that can be understood only once the files are read. The functions run on a worker thread.
StartState startStateOf(const Options& options, const Workspace& workspace)
{
    StartState start;
    if (options.graph || options.runsAgo > 0)
        start.graph = [options](const Document& document) { return requestedGraph(options, document).value_or(0); };
    start.settings = [options, workspace](const Document& document) {
        const Workspace saved = followedInto(document, workspace);
        const auto graph = options.graph ? requestedGraph(options, document) : std::nullopt;
        Settings settings = withFlags(saved.settings, options, document, graph);
        options.picture.applyTo(settings.annotations, document, graph.value_or(restoreGraph(saved.view, document)));
        return settings;
    };
    if (options.focus || options.depth)
        start.view = [options](const GraphModel& model) { return requestedView(model, {}, options); };
    if (options.focus)
        start.selection = [name = *options.focus](const GraphModel& model) {
            return std::vector{parseFocus(model, name).subject};
        };
    return start;
}

/// Qt is not written to be unwound, and nobody is there to go on after a failure.
[[noreturn]] void endForLackOfMemory()
{
    std::fputs("fxlens: there is not enough memory\n", stderr);
    std::_Exit(2);
}

/// Qt allocates pixels with malloc. If that fails it only warns, and paints on into nothing.
void endWhenMemoryRunsOut()
{
    std::set_new_handler(endForLackOfMemory);
    static const QtMessageHandler usual =
        qInstallMessageHandler([](QtMsgType type, const QMessageLogContext& context, const QString& message) {
            if (message.contains("out of memory") || message.contains("Paint device returned engine == 0"))
                endForLackOfMemory();
            usual(type, context, message);
        });
}

/// Runs until the window has nothing left to do, and returns its picture.
QImage takeScreenshot(MainWindow& window)
{
    std::optional<std::string> failure;
    const QObject listener;
    const auto fail = [&](const QString& message) { failure = message.toStdString(); };
    QObject::connect(&window.document(), &OpenDocument::failed, &listener, fail);
    QObject::connect(&window.view(), &View::failed, &listener, fail);
    while (window.view().isBusy())
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    if (failure)
        throw Error(*failure);
    QApplication::processEvents();
    return window.grab().toImage();
}

} // namespace

int runWindow(const Options& options)
{
    static_cast<void>(compute::makeEngine(options.engine)); // so that --engine cuda fails here, with its reason
    for (const std::string& file : options.files) {         // a mistyped subcommand looks like a file
        if (std::error_code absent; file != "-" && !std::filesystem::exists(file, absent))
            throw Error("No such file or subcommand; see fxlens --help", 0, file);
    }
    const std::string workspacePath = workspacePathOf(options);
    const SavedFile savedFile = SavedFile::at(workspacePath); // first, so that no later change goes unnoticed
    const Workspace workspace = requestedWorkspace(options);
    const bool interactive = options.screenshot.empty();
    if (!hasDisplay() && interactive) {
        if (!options.files.empty())
            const Input unreadableFilesFailFirst(options);
        throw Error(
            "there is no display for the window; the subcommands and --screenshot need none (see fxlens --help)");
    }
    std::optional<QtEnvironment> environment(std::in_place, !hasDisplay() || qgetenv("QT_QPA_PLATFORM") == "offscreen");
    if (!interactive)
        endWhenMemoryRunsOut();

    QApplication application(QtEnvironment::argumentCount(), QtEnvironment::arguments());
    environment.reset();
    QApplication::setOrganizationName("fxlens");
    QApplication::setDesktopFileName("fxlens");
    QApplication::setApplicationVersion(FXLENS_VERSION);

    MainWindow window({.remembers = interactive, .dark = options.dark});
    OpenDocument& document = window.document();
    View& view = window.view();
    document.setComputeEngine(options.engine);
    view.setLayoutEngine(workspace.view.layout);
    view.setFlat(workspace.view.flat);
    view.setLens(findLens(workspace.view.lens));
    window.show();
    if (!options.diffFrom.empty()) {
        QObject::connect(
            &document, &OpenDocument::documentOpened, &window, [&] { document.compare({{options.diffFrom}}); },
            Qt::SingleShotConnection);
    }
    if (options.graph || options.lens || options.focus || options.depth || options.flat) { // they ask for a picture
        const auto showGraph = [&] {
            if (options.lens)
                view.setLens(*options.lens);
            window.topBar().showOverview(false);
        };
        QObject::connect(&document, &OpenDocument::documentOpened, &window, showGraph, Qt::SingleShotConnection);
    }
    const StartState start = startStateOf(options, workspace);
    if (interactive) {
        if (!workspace.sources.empty() || !workspacePath.empty())
            window.workspaces().open(workspace, savedFile, start);
        window.workspaces().offerRecovery();
        return QApplication::exec();
    }
    if (!workspace.sources.empty()) { // with nobody to ask where a source has gone
        document.open(workspace, start, [&] { window.workspaces().restoreCamera(workspace.view); });
    }
    const std::string picture = pngBytes(takeScreenshot(window));
    options.outputs->add(destinationOf(options.screenshot, FileKind::Png, options, workspace.sources), picture);
    return 0;
}

} // namespace fxlens
