#include "Spellings.h"
#include "Text.h"
#include "Workspace.h"
#include "WriteFields.h"

#include <filesystem>

namespace fxlens {
namespace {

using namespace writing;

Json sourcesJson(const Sources& sources, const std::string& workspacePath)
{
    namespace fs = std::filesystem;
    Json list = Json::array();
    const fs::path folder = fs::weakly_canonical(fs::absolute(workspacePath).parent_path());
    for (const fs::path path : sources.paths) {
        // The file itself is not resolved, so that a link such as latest.log stays a link.
        const fs::path place = fs::weakly_canonical(fs::absolute(path).parent_path()) / path.filename();
        list.push_back({{"path", place.lexically_proximate(folder).generic_string()}});
    }
    if (sources.paths.empty() && !sources.text.empty())
        list.push_back({{"name", sources.textName}, {"lines", split(sources.text, '\n')}});
    return list;
}

Json settingsJson(const Settings& settings)
{
    Json dependencies;
    for (const Dependency& dependency : settings.dependencies)
        dependencies.push_back(
            tidied({{"node", dependency.node}, {"needed", dependency.needed}, {"graph", orNull(dependency.graph)}}));
    Json allowlist;
    for (const AllowlistEdit& edit : settings.allowlist.edits)
        allowlist.push_back({{"action", actionName(edit.action)}, {"pattern", edit.pattern}});
    const MemorySettings& memory = settings.memory;
    const TargetSettings& target = settings.target;
    return tidied(
        {{"dependencies", dependencies},
         {"symbols", memory.symbols},
         {"gpu", tidied({{"id", memory.gpu},
                         {"capacity", orNull(memory.capacity)},
                         {"bandwidth", orNull(memory.bandwidth)},
                         {"flops", orNull(memory.peakFlops)}})},
         {"heat",
          memory.measure == Measure::Memory ? "" : spellings::Measures[static_cast<std::size_t>(memory.measure)]},
         {"allowlist", allowlist},
         {"target", tidied({{"torch", target.torch},
                            {"python", target.python},
                            {"min_torch", target.minTorch},
                            {"max_torch", target.maxTorch}})}});
}

Json entryJson(const SavedEntry& entry)
{
    return tidied({{"node", entry.node}, {"group", entry.group}});
}

Json viewJson(const SavedView& view)
{
    const Json focus = {{"kind", spellings::FocusKinds[static_cast<std::size_t>(view.focus)]},
                        {"subject", entryJson(view.focusSubject)},
                        {"other", entryJson(view.focusOther)}};
    Json object = tidied(
        {{"graph", tidied({{"index", orNull(view.graphIndex)}, {"title", view.graphTitle}})},
         {"lens", view.lens},
         {"flat", view.flat ? Json(true) : Json()},
         {"layout",
          view.layout == LayoutEngine::Layered ? "" : spellings::LayoutEngines[static_cast<std::size_t>(view.layout)]},
         {"focus", view.focus == Focus::Kind::Everything ? Json() : tidied(focus)},
         {"selection", entryJson(view.selection)},
         {"camera", view.centre ? Json{{"x", view.centre->x}, {"y", view.centre->y}, {"zoom", view.zoom}} : Json()}});
    if (view.open)
        object["open"] = *view.open;
    return object;
}

} // namespace

std::string workspaceText(const Workspace& workspace, const std::string& path)
{
    const Json file = {{"format", "fxlens-workspace"},
                       {"version", WorkspaceVersion},
                       {"sources", sourcesJson(workspace.sources, path)},
                       {"settings", settingsJson(workspace.settings)},
                       {"view", viewJson(workspace.view)}};
    return file.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace fxlens
