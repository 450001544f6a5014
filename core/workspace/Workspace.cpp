#include "core/workspace/Workspace.h"

#include "core/base/Text.h"
#include "core/io/Open.h"
#include "core/io/json/JsonWriter.h"

#include <algorithm>

namespace fxlens {
namespace {

/// Enough of an absolute path to tell whose code it is: from its package on, or else its folder unless that is a home.
std::string withoutRoot(std::string_view json)
{
    std::string path;
    while (!json.empty()) {
        const std::size_t length = json.starts_with('\\') ? std::min<std::size_t>(2, json.size()) : 1;
        path += json.starts_with("\\\\") ? "/" : json.substr(0, length);
        json.remove_prefix(length);
    }
    std::vector<std::string_view> parts = split(path, '/');
    std::erase(parts, "");
    for (const std::string_view start : {"site-packages", "dist-packages", "torch"}) {
        if (const auto found = std::find(parts.rbegin(), parts.rend(), start); found != parts.rend())
            return std::string(std::string_view(path).substr(static_cast<std::size_t>(found->data() - path.data())));
    }
    const std::size_t count = parts.size();
    const bool keepsFolder = count >= 3 && parts[count - 3] != "home" && parts[count - 3] != "Users";
    return keepsFolder ? concat("./", parts[count - 2], "/", parts.back()) : std::string(afterLast(path, '/'));
}

/// `/home/me` or `C:\Users\me`, as JSON spells them.
bool startsAtRoot(std::string_view text)
{
    return text.starts_with('/') || text.starts_with("\\\\") ||
           (text.size() > 3 && (text.substr(1, 3) == ":\\\\" || text.substr(1, 2) == ":/"));
}

/// The length of the rest of a JSON string.
std::size_t stringLength(std::string_view json)
{
    std::size_t length = 0;
    while (length < json.size() && json[length] != '"')
        length += json[length] == '\\' ? 2 : 1;
    return std::min(length, json.size());
}

/// The path that starts a piece of a graph file, as far as it is one: the whole string of a `file`, or else a word that
/// names a Python file. Other text that starts with a slash stays, since that is how ONNX names its nodes.
std::string_view pathAt(std::string_view json, std::size_t at)
{
    const std::string_view before = json.substr(0, at);
    const std::string_view rest = json.substr(at);
    if (!startsAtRoot(rest) || at == 0 || !contains("\" ('", before.substr(at - 1)))
        return {};
    if (before.ends_with(R"("file":")"))
        return rest.substr(0, stringLength(rest));
    const std::string_view word = rest.substr(0, rest.find_first_of("\" ('"));
    const std::size_t ending = word.find(".py");
    return ending == word.npos ? std::string_view() : word.substr(0, ending + 3);
}

void appendWithoutRoots(std::string_view json, std::string& text)
{
    for (std::size_t at = 0; at < json.size();) {
        const std::string_view path = pathAt(json, at);
        if (path.empty())
            text += json[at++];
        else
            text += withoutRoot(path);
        at += path.size();
    }
}

} // namespace

Document openSources(const Sources& sources, const ReadJob& job)
{
    return sources.paths.empty() ? openText(sources.text, sources.textName, job) : openFiles(sources.paths, job);
}

Sources sourcesOf(const Document& document, const std::vector<std::string>& paths)
{
    if (!paths.empty() && std::find(paths.begin(), paths.end(), "-") == paths.end())
        return {paths};
    Sources sources{.textName = std::string(afterLast(document.graphs.front().info.file, '/'))};
    writeGraphFile(document, [&](std::string_view piece) { appendWithoutRoots(piece, sources.text); });
    return sources;
}

} // namespace fxlens
