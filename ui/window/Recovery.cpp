#include "ui/window/Recovery.h"

#include "core/base/Error.h"
#include "core/workspace/OutputFile.h"

#include <QDir>
#include <QStandardPaths>
#include <QUuid>
#include <filesystem>

namespace fxlens {
namespace {

QDir folder()
{
    return QStandardPaths::writableLocation(QStandardPaths::AppLocalDataLocation) + "/recovery";
}

/// Beside a copy, symbolic links hold the path and the version of the workspace file that it belongs to.
constexpr const char* PathLink = ".saved";
constexpr const char* VersionLink = ".version";

void setLink(const QString& link, const std::string& text)
{
    QFile::remove(link);
    if (std::error_code ignored; !text.empty()) // without it, saving asks
        std::filesystem::create_symlink(text, link.toStdString(), ignored);
}

std::string linkText(const QString& link)
{
    std::error_code absent;
    return std::filesystem::read_symlink(link.toStdString(), absent).string();
}

void removeCopy(const QString& file)
{
    for (const char* ending : {"", PathLink, VersionLink})
        QFile::remove(file + ending);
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

void Recovery::keep(const Workspace& workspace, const SavedFile& saved)
{
    if (!m_lock.isLocked() && folder().mkpath("."))
        m_lock.tryLock();
    const std::string path = m_file.toStdString();
    writeFile({path, FileKind::Workspace, workspace.sources.paths}, workspaceText(workspace, path));
    setLink(m_file + PathLink, saved.path);
    setLink(m_file + VersionLink, saved.version);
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
                return Orphan{file.filePath(),
                              readWorkspace(file.filePath().toStdString()),
                              {linkText(file.filePath() + PathLink), linkText(file.filePath() + VersionLink)}};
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
