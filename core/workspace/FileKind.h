#pragma once

#include <cstdint>
#include <string>

namespace fxlens {

/// What fxlens writes.
enum class FileKind : std::uint8_t { Workspace, Plan, GraphFile, Dot, Svg, Png, Pdf, Csv, Html, Script };

/// `a workspace`
[[nodiscard]] std::string_view describeKind(FileKind kind);

/// Whether a regular file is of a kind. Its contents decide. Where they are nothing that fxlens knows, its ending does.
[[nodiscard]] bool isOfKind(const std::string& path, FileKind kind);

} // namespace fxlens
