#pragma once

#include "core/io/ReadJob.h"
#include "core/workspace/Identities.h"

namespace fxlens {

/// The version of the workspace file that this release writes, and the newest that it reads.
constexpr int WorkspaceVersion = 1;

/// Where a document comes from: files, or else text that is kept with the workspace because it has no file.
struct Sources {
    std::vector<std::string> paths; ///< As the process can open them. The file stores them relative to itself.
    std::string textName;
    std::string text;

    [[nodiscard]] bool empty() const { return paths.empty() && text.empty(); }
    bool operator==(const Sources&) const = default;
};

/// All that is saved of the user's work.
struct Workspace {
    Sources sources;
    Settings settings;
    SavedView view;
    Identities identities; ///< Of the graphs and nodes that those two name.
    bool operator==(const Workspace&) const = default;
};

/// Whether an ordinary file starts as a workspace does. False if it cannot be read.
[[nodiscard]] bool isWorkspaceFile(const std::string& path);
/// Throws Error, with the path, for a file that is damaged or of a newer version.
[[nodiscard]] Workspace readWorkspace(const std::string& path);
/// The contents for a workspace file at `path`.
[[nodiscard]] std::string workspaceText(Workspace workspace, const std::string& path);

[[nodiscard]] Document openSources(const Sources& sources, const ReadJob& job = {});
/// Sources that give `document` again. Where it has no paths, or came on standard input, they hold its graph file,
/// in which no file has an absolute path.
[[nodiscard]] Sources sourcesOf(const Document& document, const std::vector<std::string>& paths);

} // namespace fxlens
