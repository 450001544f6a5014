#include "core/workspace/FileKind.h"

#include "core/base/Error.h"
#include "core/io/InputFile.h"
#include "core/io/Open.h"
#include "core/workspace/Workspace.h"

#include <array>
#include <strings.h>

namespace fxlens {
namespace {

struct KindNames {
    std::string_view description;
    std::string_view ending;
};

constexpr std::array<KindNames, 10> Kinds{{{"a workspace", ".fxlens"},
                                           {"a sharding plan", ".json"},
                                           {"a graph file", ".json"},
                                           {"a DOT file", ".dot"},
                                           {"an SVG picture", ".svg"},
                                           {"a PNG picture", ".png"},
                                           {"a PDF file", ".pdf"},
                                           {"a CSV table", ".csv"},
                                           {"an HTML page", ".html"},
                                           {"a script that fxlens wrote", ".py"}}};

/// Nullopt if the first bytes do not tell.
std::optional<bool> startsAs(const std::string& path, FileKind kind)
{
    if (isWorkspaceFile(path))
        return kind == FileKind::Workspace;
    const InputFile file(path);
    std::string_view head = file.head();
    consume(head, "\xEF\xBB\xBF");
    head = trimmed(head);
    if (kind == FileKind::Script) // any other Python is the user's own
        return head.starts_with("# Written by fxlens.");
    if (head.starts_with('{') || head.starts_with('[')) {
        if (contains(head, "\"fxlens-graph\"") || contains(head, "\"graphs\""))
            return kind == FileKind::GraphFile;
        return kind == FileKind::Plan &&
               ((contains(head, "\"mesh\"") && contains(head, "\"dims\"")) || contains(head, "\"placements\""));
    }
    if (head.starts_with("\x89PNG"))
        return kind == FileKind::Png;
    if (head.starts_with("%PDF"))
        return kind == FileKind::Pdf;
    if (head.starts_with("<!DOCTYPE html"))
        return kind == FileKind::Html;
    if (head.starts_with('<') && contains(head, "<svg"))
        return kind == FileKind::Svg;
    if (head.starts_with("digraph "))
        return kind == FileKind::Dot;
    return std::nullopt;
}

} // namespace

std::string_view describeKind(FileKind kind)
{
    return Kinds[static_cast<std::size_t>(kind)].description;
}

bool isOfKind(const std::string& path, FileKind kind)
{
    const std::string_view ending = Kinds[static_cast<std::size_t>(kind)].ending;
    const bool isNamedSo =
        path.size() >= ending.size() && strcasecmp(path.c_str() + path.size() - ending.size(), ending.data()) == 0;
    try {
        if (const std::optional<bool> known = startsAs(path, kind))
            return *known;
        return isNamedSo && openFiles({path}).graphs.front().info.format == "dot" && kind == FileKind::Dot;
    } catch (const Error&) { // it holds no graph
        return isNamedSo;
    }
}

} // namespace fxlens
