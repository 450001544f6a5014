#pragma once

#include <string>

namespace fxlens {

/// The workspace file that a window's edits belong to, as the window last read or wrote it.
struct SavedFile {
    std::string path;    ///< Absolute. Empty if there is none.
    std::string version; ///< A digest of its contents. Empty if it could not be read.

    /// As it is now.
    [[nodiscard]] static SavedFile at(const std::string& path);
    [[nodiscard]] static SavedFile holding(const std::string& path, std::string_view contents);

    /// Whether writing to `destination` would replace what somebody else has since put into this file.
    [[nodiscard]] bool conflictsWith(const std::string& destination) const;
};

} // namespace fxlens
