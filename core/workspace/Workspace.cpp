#include "core/workspace/Workspace.h"

#include "core/io/Open.h"
#include "core/io/json/JsonWriter.h"

#include <algorithm>

namespace fxlens {

Document openSources(const Sources& sources, const ReadJob& job)
{
    return sources.paths.empty() ? openText(sources.text, sources.textName, job) : openFiles(sources.paths, job);
}

Sources sourcesOf(const Document& document, const std::vector<std::string>& paths)
{
    if (!paths.empty() && std::find(paths.begin(), paths.end(), "-") == paths.end())
        return {paths};
    Sources sources{.textName = document.graphs.front().info.file};
    writeGraphFile(document, [&](std::string_view piece) { sources.text += piece; });
    return sources;
}

} // namespace fxlens
