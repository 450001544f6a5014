#include "ui/window/WorkspaceActions.h"

#include "core/base/Error.h"
#include "core/workspace/OutputFile.h"
#include "ui/canvas/Canvas.h"
#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QCoreApplication>
#include <QFileDialog>
#include <QMessageBox>
#include <filesystem>

namespace fxlens {
namespace {

QMessageBox::StandardButton ask(QWidget& parent, const QString& text, QMessageBox::StandardButtons buttons,
                                const QString& yes = {}, const QString& no = {})
{
    QMessageBox box(QMessageBox::Question, "fxlens", {}, buttons, parent.window());
    box.setTextFormat(Qt::PlainText);
    box.setText(text);
    if (!yes.isEmpty())
        box.button(QMessageBox::Yes)->setText(yes);
    if (buttons & QMessageBox::No) {
        box.button(QMessageBox::No)->setText(no);
        box.setDefaultButton(QMessageBox::No);
    }
    if (buttons & QMessageBox::Discard)
        box.button(QMessageBox::Discard)->setText("Discard");
    return static_cast<QMessageBox::StandardButton>(box.exec());
}

} // namespace

WorkspaceActions::WorkspaceActions(Canvas& canvas, bool remembers)
    : m_canvas(canvas)
    , m_document(canvas.document())
    , m_edits(canvas.edits())
    , m_view(canvas.view())
{
    if (remembers)
        m_recovery.emplace();
    m_document.setDiscardGuard([this] { return mayDiscard(); });
    connect(&m_document, &OpenDocument::documentOpened, this, [this] {
        m_file = {};
        m_beforeComparison = {};
        emit stateChanged();
    });
    connect(&m_document, &OpenDocument::aboutToCompare, this, [this] {
        if (m_canvas.scene())
            saveCamera(m_beforeComparison);
    });
    connect(&m_document, &OpenDocument::comparisonChanged, this, [this] {
        if (m_document.comparison() || !m_beforeComparison.centre)
            return;
        QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest); // panels have come back around the canvas
        m_canvas.restoreCamera(*m_beforeComparison.centre, m_beforeComparison.zoom);
    });
    connect(&m_edits.undoStack(), &QUndoStack::cleanChanged, this, &WorkspaceActions::stateChanged);

    // A slider edits many times a second, and one copy for each half second is enough.
    m_recoveryTimer.setSingleShot(true);
    m_recoveryTimer.setInterval(500);
    connect(&m_recoveryTimer, &QTimer::timeout, this, &WorkspaceActions::keepRecoveryCopy);
    const auto schedule = [this] {
        if (m_recovery && !m_recoveryTimer.isActive())
            m_recoveryTimer.start();
    };
    connect(&m_document, &OpenDocument::analysisChanged, this, schedule);
    connect(&m_edits.undoStack(), &QUndoStack::indexChanged, this, schedule);
    connect(this, &WorkspaceActions::stateChanged, this, schedule);
}

bool WorkspaceActions::isModified() const
{
    return !m_edits.undoStack().isClean();
}

Workspace WorkspaceActions::current() const
{
    Workspace workspace{sourcesOf(*m_document.ownGraph().model->document, m_document.paths()), m_edits.ownSettings(),
                        m_view.savedView(), m_document.identities()};
    if (m_document.comparison()) {
        workspace.view.centre = m_beforeComparison.centre;
        workspace.view.zoom = m_beforeComparison.zoom;
        workspace.view.picture.area = m_beforeComparison.picture.area;
    } else if (m_canvas.scene()) {
        saveCamera(workspace.view);
    }
    return workspace;
}

void WorkspaceActions::restoreCamera(const SavedView& view)
{
    if (!view.centre)
        return;
    const auto restore = [this, centre = *view.centre, zoom = view.zoom] {
        QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest); // the panes take their room first
        m_canvas.restoreCamera(centre, zoom);
    };
    if (view.showsStep)
        m_document.showStep(view, restore);
    else
        restore();
}

void WorkspaceActions::saveCamera(SavedView& view) const
{
    view.picture = m_canvas.picture();
    const Point centre = m_canvas.camera().area().centre();
    view.centre = {std::round(centre.x), std::round(centre.y)};
    view.zoom = QString::number(m_canvas.camera().scale, 'g', 3).toDouble();
}

void WorkspaceActions::openFile(const QString& path)
{
    try {
        const SavedFile file = SavedFile::at(path.toStdString());
        open(readWorkspace(path.toStdString()), file);
    } catch (const Error& error) {
        emit failed(displayed(error.describe(), 2000));
    }
}

void WorkspaceActions::open(Workspace workspace, const SavedFile& file, const StartState& start)
{
    open(std::move(workspace), file, start, false);
}

void WorkspaceActions::open(Workspace workspace, const SavedFile& file, const StartState& start, bool unsaved)
{
    if (!locateSources(workspace.sources, toQt(file.path), unsaved))
        return;
    m_document.open(workspace, start, [this, file, unsaved, view = workspace.view, saved = workspace.settings] {
        m_file = file;
        if (unsaved || (!file.path.empty() && m_edits.settings() != saved))
            m_edits.undoStack().resetClean();
        restoreCamera(view);
        emit stateChanged();
        if (!file.path.empty())
            emit opened(path());
        keepRecoveryCopy();
    });
}

bool WorkspaceActions::locateSources(Sources& sources, const QString& workspacePath, bool& moved)
{
    if (sources.empty()) { // it was saved from the command line, without a graph
        const QString chosen = QFileDialog::getOpenFileName(m_canvas.window(), "Choose a Graph for This Workspace",
                                                            QFileInfo(workspacePath).path());
        sources.paths = {chosen.toStdString()};
        return moved = !chosen.isEmpty();
    }
    QDir newFolder = QFileInfo(workspacePath).dir();
    for (std::string& source : sources.paths) {
        const QFileInfo old(toQt(source));
        if (std::error_code absent; std::filesystem::exists(source, absent) || source == "-")
            continue;
        QString chosen = newFolder.filePath(old.fileName());
        if (!moved || !QFileInfo::exists(chosen)) { // the others are likely to be where the first went
            if (ask(m_canvas, "This workspace's source is no longer at\n" + old.filePath(),
                    QMessageBox::Yes | QMessageBox::Cancel, "Locate…") != QMessageBox::Yes)
                return false;
            const QString title = "Locate " + old.fileName();
            chosen = old.suffix().isEmpty()
                         ? QFileDialog::getExistingDirectory(m_canvas.window(), title, newFolder.path())
                         : QFileDialog::getOpenFileName(m_canvas.window(), title, newFolder.path());
        }
        if (chosen.isEmpty())
            return false;
        source = chosen.toStdString();
        newFolder = QFileInfo(chosen).dir();
        moved = true;
    }
    return true;
}

bool WorkspaceActions::save()
{
    return m_file.path.empty() ? saveAs() : write(m_file.path);
}

bool WorkspaceActions::saveAs()
{
    const QFileInfo source(m_document.paths().empty() ? "graph" : toQt(m_document.paths().front()));
    const QString chosen =
        askWhereToSave(m_canvas.window(), "Save Workspace", "fxlens workspace", "fxlens", source.absolutePath(),
                       m_file.path.empty() ? source.baseName() + ".fxlens" : path());
    return !chosen.isEmpty() && saveTo(chosen);
}

bool WorkspaceActions::saveTo(const QString& path)
{
    return write(path.toStdString());
}

bool WorkspaceActions::write(const std::string& path)
{
    if (m_file.conflictsWith(path)) {
        const auto answer = ask(m_canvas,
                                displayed(afterLast(path, '/')) +
                                    " has changed since this window read it.\nReplacing it drops those changes.",
                                QMessageBox::Yes | QMessageBox::No | QMessageBox::Cancel, "Replace", "Save As…");
        if (answer != QMessageBox::Yes)
            return answer == QMessageBox::No && saveAs();
    }
    try {
        const std::string text = workspaceText(current(), path);
        writeFile({path, FileKind::Workspace, m_document.inputs()}, text);
        m_file = SavedFile::holding(path, text);
    } catch (const Error& error) {
        emit failed(displayed(error.describe(), 2000));
        return false;
    }
    m_edits.undoStack().setClean();
    keepRecoveryCopy();
    emit stateChanged();
    emit saved(this->path());
    return true;
}

bool WorkspaceActions::mayDiscard()
{
    if (!isModified())
        return true;
    const auto answer = ask(m_canvas, "Save your edits as a workspace first?",
                            QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel);
    return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save());
}

void WorkspaceActions::keepRecoveryCopy()
{
    if (!m_recovery)
        return;
    try {
        if (isModified())
            m_recovery->keep(current(), m_file);
        else
            m_recovery->forget();
    } catch (const Error& error) {
        emit failed("Your edits would not survive a crash. " + displayed(error.describe()));
    }
}

void WorkspaceActions::offerRecovery()
{
    const std::optional<Recovery::Orphan> orphan = m_recovery ? m_recovery->findOrphan() : std::nullopt;
    if (!orphan)
        return;
    const Sources& sources = orphan->workspace.sources;
    const QString name = displayed(sources.paths.empty() ? sources.textName : sources.paths.front());
    const auto answer = ask(m_canvas, "fxlens ended with unsaved edits to\n" + name,
                            QMessageBox::Yes | QMessageBox::Discard | QMessageBox::Cancel, "Restore");
    if (answer == QMessageBox::Discard)
        Recovery::remove(*orphan);
    if (answer != QMessageBox::Yes)
        return;
    // The orphan goes only when the restored edits have a copy of their own.
    m_recovery->replaces(*orphan);
    open(orphan->workspace, orphan->saved, {}, true);
}

} // namespace fxlens
