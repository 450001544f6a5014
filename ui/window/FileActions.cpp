#include "ui/window/FileActions.h"

#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"
#include "ui/window/Samples.h"
#include "ui/window/WorkspaceActions.h"

#include <QClipboard>
#include <QFileDialog>
#include <QGuiApplication>
#include <QMimeData>
#include <QSettings>

namespace fxlens {
namespace {

constexpr auto RecentKey = "recentFiles";
constexpr qsizetype MostRecent = 10;

} // namespace

FileActions::FileActions(OpenDocument& document, WorkspaceActions& workspaces, QWidget& window, bool remembers)
    : m_document(document)
    , m_workspaces(workspaces)
    , m_window(window)
    , m_remembers(remembers)
{
    connect(&document, &OpenDocument::documentOpened, this, [this] { remember(m_document.paths()); });
    for (const auto signal : {&WorkspaceActions::opened, &WorkspaceActions::saved})
        connect(&workspaces, signal, this, [this](const QString& path) { remember({path.toStdString()}); });
}

void FileActions::open(const QStringList& paths)
{
    std::vector<std::string> files;
    for (const QString& path : paths)
        files.push_back(path.toStdString());
    if (files.size() == 1 && isWorkspaceFile(files.front()))
        m_workspaces.openFile(paths.front());
    else if (!files.empty())
        m_document.openSources({.paths = files});
}

QString FileActions::startFolder() const
{
    const QStringList recent = recentFiles();
    return recent.isEmpty() ? QDir::currentPath() : QFileInfo(recent.front()).absolutePath();
}

void FileActions::chooseFiles()
{
    open(QFileDialog::getOpenFileNames(&m_window, "Open", startFolder()));
}

void FileActions::chooseFolder()
{
    if (const QString folder = QFileDialog::getExistingDirectory(&m_window, "Open Folder", startFolder());
        !folder.isEmpty())
        open({folder});
}

void FileActions::paste()
{
    const QMimeData* data = QGuiApplication::clipboard()->mimeData();
    if (!data || !openData(*data, "pasted text"))
        emit failed("The clipboard holds no text and no file.");
}

bool FileActions::openData(const QMimeData& data, const std::string& name)
{
    QStringList paths;
    for (const QUrl& url : data.urls()) {
        if (url.isLocalFile())
            paths << url.toLocalFile();
    }
    const QString text = data.text();
    if (const QFileInfo file(text.size() < 4096 ? text.trimmed() : "");
        paths.isEmpty() && file.isAbsolute() && file.exists())
        paths << file.filePath();
    if (!paths.isEmpty())
        open(paths);
    else if (!text.isEmpty())
        m_document.openSources({.textName = name, .text = text.toStdString()});
    return !paths.isEmpty() || !text.isEmpty();
}

QStringList FileActions::recentFiles() const
{
    QStringList paths = m_remembers ? QSettings().value(RecentKey).toStringList() : QStringList();
    paths.removeIf([](const QString& path) { return !QFileInfo::exists(path); });
    return paths;
}

void FileActions::remember(const std::vector<std::string>& files)
{
    if (!m_remembers)
        return;
    QStringList paths = recentFiles();
    for (const std::string& path : files) {
        if (!path.starts_with(sampleCache()))
            paths.prepend(QFileInfo(toQt(path)).absoluteFilePath());
    }
    paths.removeDuplicates();
    QSettings().setValue(RecentKey, paths.mid(0, MostRecent));
}

} // namespace fxlens
