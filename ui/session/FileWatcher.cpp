#include "ui/session/FileWatcher.h"

#include "ui/scene/QtText.h"

#include <QFileInfo>
#include <algorithm>
#include <sys/stat.h>
#include <utility>

namespace fxlens {
namespace {

QList<qint64> stampsOf(const std::vector<std::string>& paths)
{
    using Status = struct stat;
    QList<qint64> stamps;
    for (const std::string& path : paths) {
        Status file{};
        stamps << stat(path.c_str(), &file) << static_cast<qint64>(file.st_ino) << file.st_size << file.st_mtim.tv_sec
               << file.st_mtim.tv_nsec;
    }
    return stamps;
}

} // namespace

FileWatcher::FileWatcher()
{
    m_quiet.setSingleShot(true);
    m_quiet.setInterval(250);
    connect(&m_quiet, &QTimer::timeout, this, &FileWatcher::check);
    connect(&m_watcher, &QFileSystemWatcher::fileChanged, this, [this] { m_quiet.start(); });
    // A busy folder, such as /tmp, must not put the check off for ever.
    connect(&m_watcher, &QFileSystemWatcher::directoryChanged, this, [this] {
        if (!m_quiet.isActive())
            m_quiet.start();
    });
    connect(&m_pollTimer, &QTimer::timeout, this, &FileWatcher::poll);
    m_pollTimer.start(1000);
}

void FileWatcher::watch(std::vector<std::string> paths)
{
    std::ranges::sort(paths);
    paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
    m_paths = std::move(paths);
    m_stamps = stampsOf(m_paths);
    subscribe();
}

void FileWatcher::remindLater()
{
    m_stamps.clear();
    m_quiet.start();
}

/// Off the UI thread, since a network file system can be slow. Two equal looks mean that the writer has paused.
void FileWatcher::poll()
{
    if (m_paths.empty() || m_pollJob.isRunning())
        return;
    m_pollJob.start([this, paths = m_paths](const std::stop_token&) {
        return [this, stamps = stampsOf(paths)] {
            if (std::exchange(m_polled, stamps) == stamps && stamps != m_stamps)
                check();
        };
    });
}

/// A file that is replaced by renaming loses its watch, and only its folder hears of the new one.
void FileWatcher::subscribe()
{
    if (const QStringList old = m_watcher.files() + m_watcher.directories(); !old.isEmpty())
        m_watcher.removePaths(old);
    QStringList paths;
    for (const std::string& path : m_paths)
        paths << toQt(path) << QFileInfo(toQt(path)).absolutePath();
    paths.removeDuplicates();
    if (!paths.isEmpty())
        m_watcher.addPaths(paths);
}

void FileWatcher::check()
{
    if (stampsOf(m_paths) == m_stamps)
        return;
    watch(m_paths);
    emit changed();
}

} // namespace fxlens
