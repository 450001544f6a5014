#include "core/io/InputFile.h"

#include "core/base/Error.h"
#include "core/graph/Limits.h"

#include <algorithm>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>
#include <zlib.h>

namespace fxlens {
namespace {

constexpr std::size_t HeadBytes = 4096;
constexpr std::size_t ChunkBytes = 1 << 20;

Error systemError()
{
    return Error("cannot read it: " + std::generic_category().message(errno));
}

Error copyError()
{
    return Error("cannot copy it to a temporary file: " + std::generic_category().message(errno));
}

Error tooLarge()
{
    return Error(concat("it holds more than ", formatBytes(limits::TextBytes), " of text, which is the limit"));
}

std::size_t countLines(std::string_view text)
{
    // Blocks of a fixed size, with a count of one byte, are what compilers vectorise at -O2.
    constexpr std::size_t Block = 128;
    std::size_t lines = 0;
    for (; text.size() >= Block; text.remove_prefix(Block)) {
        unsigned char inBlock = 0;
        for (std::size_t at = 0; at < Block; ++at)
            inBlock += text[at] == '\n';
        lines += inBlock;
    }
    return lines + static_cast<std::size_t>(std::count(text.begin(), text.end(), '\n'));
}

/// Page faults are most of the time that it takes to read a large file. The kernel is free to ignore this.
void askForHugePages(std::string& buffer)
{
    constexpr std::size_t HugePage = 2 << 20;
    void* start = buffer.data();
    if (std::size_t size = buffer.capacity(); std::align(HugePage, HugePage, start, size))
        madvise(start, size - size % HugePage, MADV_HUGEPAGE);
}

} // namespace

InputFile::InputFile(const std::string& path)
    : m_descriptor(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC))
    , m_file(gzdopen(m_descriptor, "rb"), gzclose)
{
    if (!m_file)
        throw systemError();
    struct stat status {
    };
    if (fstat(m_descriptor, &status) == 0 && S_ISREG(status.st_mode) && lseek(m_descriptor, 0, SEEK_CUR) == 0)
        m_sizeOnDisk = static_cast<std::size_t>(status.st_size);
    gzbuffer(m_file.get(), 1 << 16);
    readMore(HeadBytes);
}

bool InputFile::readMore(std::size_t count)
{
    const std::size_t size = m_bytes.size();
    m_bytes.resize(size + count);
    const int got = gzread(m_file.get(), m_bytes.data() + size, static_cast<unsigned>(count));
    int status = Z_OK;
    gzerror(m_file.get(), &status);
    if (status == Z_ERRNO)
        throw systemError();
    if (status != Z_OK)
        throw Error(status == Z_BUF_ERROR ? "its gzip data is cut off" : "its gzip data is damaged");
    m_bytes.resize(size + static_cast<std::size_t>(got));
    return static_cast<std::size_t>(got) == count;
}

std::string InputFile::readAll(const ReadJob& job)
{
    if (m_sizeOnDisk > limits::TextBytes)
        throw tooLarge();
    std::size_t lines = 0;
    for (bool more = true; more;) {
        throwIfStopped(job.stop);
        const std::size_t size = m_bytes.size();
        if (size + ChunkBytes > m_bytes.capacity()) {
            // The last move comes while two copies still fit in 2 GB.
            m_bytes.reserve((size > limits::TextBytes / 4 ? limits::TextBytes : std::max(size, m_sizeOnDisk)) +
                            ChunkBytes);
            askForHugePages(m_bytes);
        }
        more = readMore(ChunkBytes);
        if (m_bytes.size() > limits::TextBytes)
            throw tooLarge();
        lines += countLines(std::string_view(m_bytes).substr(size));
        limits::require(lines, limits::Lines, "lines");
    }
    return std::move(m_bytes);
}

File InputFile::seekable(const ReadJob& job)
{
    const bool inPlace = m_sizeOnDisk > 0 && gzdirect(m_file.get()) != 0;
    File file(inPlace ? fdopen(fcntl(m_descriptor, F_DUPFD_CLOEXEC, 0), "rb") : std::tmpfile());
    if (!file)
        throw inPlace ? systemError() : copyError();
    std::size_t size = 0;
    for (; !inPlace && !m_bytes.empty(); readMore(ChunkBytes)) {
        throwIfStopped(job.stop);
        size += m_bytes.size();
        if (size > limits::BinaryBytes)
            throw Error("it is gzipped or piped and holds more than 2 GiB, which is the limit; open the plain file");
        // A run of zeros stays a hole, so that a small file cannot fill the disk with them.
        const bool zeros = m_bytes[0] == 0 && std::memcmp(m_bytes.data(), m_bytes.data() + 1, m_bytes.size() - 1) == 0;
        if (zeros ? std::fseek(file.get(), std::ssize(m_bytes), SEEK_CUR) != 0
                  : std::fwrite(m_bytes.data(), 1, m_bytes.size(), file.get()) != m_bytes.size())
            throw copyError();
        m_bytes.clear();
    }
    if (!inPlace && (std::fflush(file.get()) != 0 || ftruncate(fileno(file.get()), static_cast<off_t>(size)) != 0))
        throw copyError();
    if (std::fseek(file.get(), 0, SEEK_SET) != 0 || lseek(fileno(file.get()), 0, SEEK_SET) != 0)
        throw systemError();
    return file;
}

} // namespace fxlens
