#include "core/workspace/OutputFile.h"

#include "core/base/Error.h"
#include "core/io/Folder.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>
#include <utility>

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace fxlens {
namespace {

namespace fs = std::filesystem;
using Status = struct stat;

bool isSameFile(const std::string& input, const Status& file)
{
    Status status{};
    return (input == "-" ? fstat(STDIN_FILENO, &status) : stat(input.c_str(), &status)) == 0 &&
           status.st_dev == file.st_dev && status.st_ino == file.st_ino;
}

bool isInput(const Destination& destination, const Status& old)
{
    // The other kinds hold no graph, so one that lies in an opened folder is not read.
    const bool holdsGraphs = destination.kind == FileKind::GraphFile || destination.kind == FileKind::Dot;
    const auto isOld = [&](const std::string& input) { return isSameFile(input, old); };
    return std::ranges::any_of(destination.inputs, [&](const std::string& input) {
        std::error_code gone;
        return isOld(input) ||
               (holdsGraphs && fs::is_directory(input, gone) && std::ranges::any_of(filesToRead(input), isOld));
    });
}

void checkReplaceable(const Destination& destination, const fs::path& target, const Status& old)
{
    const auto refuse = [&](std::string_view reason) {
        throw Error(concat(reason, "; choose another name"), 0, destination.path);
    };
    if (!S_ISREG(old.st_mode))
        refuse(S_ISDIR(old.st_mode) ? "cannot write it: it is a folder" : "cannot write it: it is a pipe or a device");
    if (old.st_size == 0)
        return;
    if (isInput(destination, old))
        refuse("it is an input, and would be lost");
    if (!isOfKind(target.string(), destination.kind))
        refuse(concat("it exists and is not ", describeKind(destination.kind), ", so it would be lost"));
}

/// Only root can give a file away. Where the group cannot be kept either, the new one gets no more than others have.
bool copyAccess(const fs::path& from, const Status& old, int to)
{
    constexpr const char* AccessList = "system.posix_acl_access";
    const bool keptGroup =
        fchown(to, old.st_uid, old.st_gid) == 0 || fchown(to, static_cast<uid_t>(-1), old.st_gid) == 0;
    std::vector<char> list(XATTR_SIZE_MAX);
    if (const ssize_t size = getxattr(from.c_str(), AccessList, list.data(), list.size()); size <= 0)
        fremovexattr(to, AccessList); // which it may have inherited
    else if (fsetxattr(to, AccessList, list.data(), static_cast<std::size_t>(size), 0) != 0)
        return false;
    const mode_t mode = old.st_mode & (keptGroup ? 0777 : 0707 | (old.st_mode & 07) << 3);
    return fchmod(to, mode) == 0 || errno == EPERM || errno == ENOTSUP; // FAT and the like have no modes
}

} // namespace

/// Since the other constructors delegate to this one, the destructor cleans up when they throw.
OutputFile::OutputFile(const Destination& destination)
    : m_path(destination.path)
    , m_target(realPathOf(destination.path))
    , m_temporary(m_target.parent_path() / concat(".fxlens-", std::to_string(std::random_device()()), ".tmp"))
{
}

OutputFile::OutputFile(const Destination& destination, std::string_view bytes)
    : OutputFile(destination, [bytes](const Sink& write) { write(bytes); })
{
}

OutputFile::OutputFile(const Destination& destination, const std::function<void(const Sink&)>& produce)
    : OutputFile(destination)
{
    Status old{};
    const bool replaces = stat(m_path.c_str(), &old) == 0;
    require(replaces || errno == ENOENT);
    if (replaces) {
        checkReplaceable(destination, m_target, old);
        require(faccessat(AT_FDCWD, m_path.c_str(), W_OK, AT_EACCESS) == 0);
    }
    create(replaces);

    constexpr std::size_t BufferBytes = 1 << 16;
    std::string buffer;
    produce([&](std::string_view piece) {
        if (buffer.size() + piece.size() <= BufferBytes) {
            buffer += piece;
            return;
        }
        append(buffer);
        append(piece);
        buffer.clear();
    });
    append(buffer);
    require(!replaces || copyAccess(m_target, old, m_descriptor));
    require(fsync(m_descriptor) == 0 || errno == EINVAL); // NFS and quotas report a full disk only here
}

OutputFile::~OutputFile()
{
    if (m_descriptor >= 0)
        close(m_descriptor);
    if (m_isNamed)
        unlink(m_temporary.c_str());
}

/// Where it can, it makes a file without a name, of which nothing stays if the process is killed.
void OutputFile::create(bool isPrivate)
{
    const mode_t mode = isPrivate ? 0600 : 0666;
    if (access("/proc/self/fd", F_OK) == 0)
        m_descriptor = open(m_target.parent_path().c_str(), O_WRONLY | O_CLOEXEC | O_TMPFILE, mode);
    if (m_descriptor < 0) {
        m_descriptor = open(m_temporary.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, mode);
        m_isNamed = m_descriptor >= 0;
    }
    if (m_descriptor >= 0 && m_descriptor <= STDERR_FILENO) // of a closed stream, whose output must not land here
        close(std::exchange(m_descriptor, fcntl(m_descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)));
    require(m_descriptor >= 0);
}

void OutputFile::append(std::string_view bytes)
{
    while (!bytes.empty()) {
        const ssize_t count = write(m_descriptor, bytes.data(), bytes.size());
        require(count >= 0 || errno == EINTR);
        bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
}

void OutputFile::commit()
{
    if (!m_isNamed) {
        const std::string unnamed = "/proc/self/fd/" + std::to_string(m_descriptor);
        require(linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, m_temporary.c_str(), AT_SYMLINK_FOLLOW) == 0);
        m_isNamed = true;
    }
    require(close(std::exchange(m_descriptor, -1)) == 0);
    require(std::rename(m_temporary.c_str(), m_target.c_str()) == 0);
    m_isNamed = false;
    // The new name must outlast a loss of power, since the caller may now delete its recovery copy.
    m_descriptor = open(m_target.parent_path().c_str(), O_RDONLY | O_CLOEXEC | O_DIRECTORY);
    fsync(m_descriptor);
}

void OutputFile::require(bool succeeded) const
{
    if (!succeeded)
        throw Error("cannot write it: " + std::generic_category().message(errno), 0, m_path);
}

void writeFile(const Destination& destination, std::string_view bytes)
{
    OutputFile(destination, bytes).commit();
}

fs::path realPathOf(const std::string& path)
{
    constexpr int MostLinks = 40; // as the kernel
    std::error_code error;
    fs::path place = fs::absolute(path, error);
    for (int links = 0; links < MostLinks && fs::is_symlink(place, error); ++links)
        place = place.parent_path() / fs::read_symlink(place, error);
    const fs::path folder = fs::canonical(place.parent_path(), error);
    return error ? place : folder / place.filename();
}

} // namespace fxlens
