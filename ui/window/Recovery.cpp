#include "ui/window/Recovery.h"

#include "core/base/Error.h"
#include "ui/export/OutputFile.h"

#include <QDir>
#include <QStandardPaths>
#include <QUuid>

namespace fxlens {
namespace {

QDir folder()
{
    return QStandardPaths::writableLocation(QStandardPaths::AppLocalDataLocation) + "/recovery";
}

/// Beside a copy, a symbolic link points to the workspace file that it belongs to.
QString linkOf(const QString& file)
{
    return file + ".saved";
}

void removeCopy(const QString& file)
{
    QFile::remove(file);
    QFile::remove(linkOf(file));
}

} // namespace

Recovery::Recovery()
    : m_file(folder().filePath(QUuid::createUuid().toString(QUuid::Id128) + ".fxlens"))
    , m_lock(m_file + ".lock")
{
}

Recovery::~Recovery()
{
    forget();
}

void Recovery::keep(const Workspace& workspace, const QString& savedPath)
{
    if (!m_lock.isLocked() && folder().mkpath("."))
        m_lock.tryLock();
    saveWorkspace(workspace, m_file);
    QFile::remove(linkOf(m_file));
    if (!savedPath.isEmpty())
        QFile::link(savedPath, linkOf(m_file));
    if (m_replaced && m_replaced->workspace.settings == workspace.settings)
        remove(*std::exchange(m_replaced, std::nullopt));
}

void Recovery::forget()
{
    removeCopy(m_file);
}

std::optional<Recovery::Orphan> Recovery::findOrphan() const
{
    for (const QFileInfo& file : folder().entryInfoList({"*.fxlens"}, QDir::Files, QDir::Time)) {
        QLockFile lock(file.filePath() + ".lock");
        lock.setStaleLockTime(0); // only a dead owner makes it stale, however old it is
        try {
            if (lock.tryLock())
                return Orphan{file.filePath(), readWorkspace(file.filePath().toStdString()),
                              QFile::symLinkTarget(linkOf(file.filePath()))};
        } catch (const Error&) {
            continue; // a newer fxlens may have left it
        }
    }
    return std::nullopt;
}

void Recovery::remove(const Orphan& orphan)
{
    removeCopy(orphan.file);
}

} // namespace fxlens
