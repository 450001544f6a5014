#pragma once

#include "ui/session/Job.h"

#include <QFileSystemWatcher>
#include <QTimer>
#include <string>
#include <vector>

namespace fxlens {

/// Says when files have changed and then been left alone for a moment. It survives their being replaced or removed.
/// It also polls, since the kernel does not hear of another host's writes to a network file system.
class FileWatcher : public QObject
{
    Q_OBJECT

public:
    FileWatcher();

    /// Replaces the watched files and folders.
    void watch(std::vector<std::string> paths);
    /// Repeats `changed` in a moment, unless `watch` is called first.
    void remindLater();

signals:
    void changed();

private:
    void check();
    void poll();
    void subscribe();

    QFileSystemWatcher m_watcher;
    QTimer m_quiet;
    QTimer m_pollTimer;
    Job m_pollJob;
    std::vector<std::string> m_paths;
    QList<qint64> m_stamps;
    QList<qint64> m_polled;
};

} // namespace fxlens
