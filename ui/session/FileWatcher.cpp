#include "ui/session/FileWatcher.h"

#include <QDateTime>
#include <QFileInfo>

namespace fxlens {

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
}

void FileWatcher::watch(const QStringList& paths)
{
    m_paths = paths;
    m_stamps = stamps();
    subscribe();
}

void FileWatcher::remindLater()
{
    m_stamps.clear();
    m_quiet.start();
}

QList<qint64> FileWatcher::stamps() const
{
    QList<qint64> stamps;
    for (const QString& path : m_paths) {
        const QFileInfo file(path);
        stamps << file.size() << (file.exists() ? file.lastModified().toMSecsSinceEpoch() : -1);
    }
    return stamps;
}

/// A file that is replaced by renaming loses its watch, and only its folder hears of the new one.
void FileWatcher::subscribe()
{
    if (const QStringList old = m_watcher.files() + m_watcher.directories(); !old.isEmpty())
        m_watcher.removePaths(old);
    QStringList paths;
    for (const QString& path : m_paths)
        paths << path << QFileInfo(path).absolutePath();
    paths.removeDuplicates();
    if (!paths.isEmpty())
        m_watcher.addPaths(paths);
}

void FileWatcher::check()
{
    if (stamps() == m_stamps)
        return;
    watch(m_paths);
    emit changed();
}

} // namespace fxlens
