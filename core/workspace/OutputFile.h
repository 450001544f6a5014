#pragma once

#include "core/workspace/FileKind.h"

#include <filesystem>
#include <functional>
#include <vector>

namespace fxlens {

/// A file to write, and what must not be lost by it. Neither the kind nor the inputs can be left out.
struct Destination {
    /// `read` are the files and folders that the contents were made from, with `-` for standard input.
    Destination(std::string file, FileKind fileKind, std::vector<std::string> read)
        : path(std::move(file))
        , kind(fileKind)
        , inputs(std::move(read))
    {
    }

    std::string path;
    FileKind kind;
    std::vector<std::string> inputs;
};

/// The one way in which fxlens writes a file. Once constructed, it is whole on the disk beside its destination, and
/// `commit` puts it there in one step. Without that, nothing has changed.
///
/// It refuses to replace an input under any name, a file of another kind, a file that may not be written, and what is
/// no regular file. It writes through symbolic links, and keeps the old file's owner and permissions.
/// Every failure throws Error, with the path.
class OutputFile
{
public:
    using Sink = std::function<void(std::string_view)>;

    OutputFile(const Destination& destination, std::string_view bytes);
    /// For contents that may not fit in memory. The sink throws if a piece cannot be written.
    OutputFile(const Destination& destination, const std::function<void(const Sink&)>& produce);
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile();

    void commit();
    /// Absolute, and without links.
    [[nodiscard]] const std::filesystem::path& target() const { return m_target; }

private:
    explicit OutputFile(const Destination& destination);
    void create(bool isPrivate);
    void append(std::string_view bytes);
    void require(bool succeeded) const;

    std::string m_path;
    std::filesystem::path m_target;
    std::filesystem::path m_temporary;
    bool m_isNamed = false; ///< Whether the new file is at `m_temporary`.
    int m_descriptor = -1;
};

/// Replaces a file whole, or leaves it alone and throws Error.
void writeFile(const Destination& destination, std::string_view bytes);

/// The absolute path that `path` leads to through symbolic links, whether or not a file is there.
[[nodiscard]] std::filesystem::path realPathOf(const std::string& path);

} // namespace fxlens
