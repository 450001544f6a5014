#pragma once

#include "core/io/ReadJob.h"

#include <cstdio>
#include <memory>
#include <string>

struct gzFile_s;

namespace fxlens {

struct FileCloser {
    void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

/// The bytes of a file or of standard input (`-`), with any gzip layer taken off. Failures throw Error.
/// Call either `readAll` or `seekable`, once.
class InputFile
{
public:
    explicit InputFile(const std::string& path);

    /// The first bytes: enough to tell formats apart.
    [[nodiscard]] std::string_view head() const { return m_bytes; }
    /// Everything, the head included, up to limits::TextBytes.
    [[nodiscard]] std::string readAll(const ReadJob& job);
    /// A regular file with everything, at its start. That is the file itself, unless it is gzipped or a pipe: then it
    /// is a temporary copy of up to limits::BinaryBytes.
    [[nodiscard]] File seekable(const ReadJob& job);

private:
    /// Appends up to `count` bytes. False at the end of the file.
    bool readMore(std::size_t count);

    int m_descriptor;
    std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> m_file; ///< Owns the descriptor.
    std::size_t m_sizeOnDisk = 0;                         ///< 0 unless it is a regular file, read from its start.
    std::string m_bytes;
};

} // namespace fxlens
