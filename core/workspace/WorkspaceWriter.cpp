#include "core/base/Text.h"
#include "core/workspace/AnnotationsJson.h"
#include "core/workspace/OutputFile.h"
#include "core/workspace/ShardingSection.h"
#include "core/workspace/Spellings.h"
#include "core/workspace/Workspace.h"
#include "core/workspace/WriteFields.h"

#include <filesystem>

namespace fxlens {
namespace {

using namespace writing;

Json sourcesJson(const Sources& sources, const std::string& workspacePath)
{
    namespace fs = std::filesystem;
    Json list = Json::array();
    const fs::path folder = realPathOf(workspacePath).parent_path();
    for (const fs::path path : sources.paths) {
        // The file itself is not resolved, so that a link such as latest.log stays a link.
        const fs::path place = fs::weakly_canonical(fs::absolute(path).parent_path()) / path.filename();
        const std::string relative = place.lexically_proximate(folder).generic_string();
        list.push_back({{"path", relative}});
        if (Json::parse(Json(relative).dump(-1, ' ', false, Json::error_handler_t::replace)) != relative) // not UTF-8
            list.back()["path_bytes"] = std::vector<std::uint8_t>(relative.begin(), relative.end());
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
    return tidied({{"dependencies", dependencies},
                   {"merge", settings.merge},
                   {"symbols", memory.symbols},
                   {"gpu", tidied({{"id", memory.gpu},
                                   {"capacity", orNull(memory.capacity)},
                                   {"bandwidth", orNull(memory.bandwidth)},
                                   {"flops", orNull(memory.peakFlops)}})},
                   {"heat", wordUnlessFirst(memory.measure, spellings::Measures)},
                   {"sharding", shardingJson(settings.sharding)},
                   {"allowlist", allowlist},
                   {"fusion", tidied({{"preset", settings.fusion.preset},
                                      {"switches", settings.fusion.switches},
                                      {"against", settings.fusion.comparedPreset}})},
                   {"target", tidied({{"torch", target.torch},
                                      {"python", target.python},
                                      {"min_torch", target.minTorch},
                                      {"max_torch", target.maxTorch}})}});
}

Json entryJson(const SavedEntry& entry)
{
    return tidied({{"node", entry.node}, {"group", entry.group}, {"last_group", entry.lastGroup}});
}

Json pictureJson(const PictureOptions& picture)
{
    const auto unlessOn = [](bool on) { return on ? Json() : Json(false); };
    const Rect area = picture.area.value_or(Rect());
    return tidied(
        {{"scope", wordUnlessFirst(picture.scope, spellings::Scopes)},
         {"background", wordUnlessFirst(picture.background, spellings::Backgrounds)},
         {"legend", unlessOn(picture.legend)},
         {"notes", unlessOn(picture.notes)},
         {"findings", unlessOn(picture.findings)},
         {"source", picture.source ? Json(true) : Json()},
         {"scale", orNull(picture.scale)},
         {"area", picture.area
                      ? Json{{"left", area.left}, {"top", area.top}, {"right", area.right}, {"bottom", area.bottom}}
                      : Json()}});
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
         {"layout", wordUnlessFirst(view.layout, spellings::LayoutEngines)},
         {"fold_kernels", view.foldsKernels ? Json(true) : Json()},
         {"export", pictureJson(view.picture)},
         {"focus", view.focus == Focus::Kind::Everything ? Json() : tidied(focus)},
         {"selection", entryJson(view.selection)},
         {"camera", view.centre ? Json{{"x", view.centre->x}, {"y", view.centre->y}, {"zoom", view.zoom}} : Json()}});
    for (const SavedEntry& entry : view.alsoSelected)
        object["also_selected"].push_back(entryJson(entry));
    if (view.open)
        object["open"] = *view.open;
    return object;
}

} // namespace

std::string workspaceText(const Workspace& workspace, const std::string& path)
{
    Json file = {{"format", "fxlens-workspace"},
                 {"version", WorkspaceVersion},
                 {"sources", sourcesJson(workspace.sources, path)},
                 {"settings", settingsJson(workspace.settings)}};
    if (workspace.settings.annotations != Annotations())
        file["annotations"] = annotationsJson(workspace.settings.annotations);
    file["view"] = viewJson(workspace.view);
    for (const GraphIdentity& identity : workspace.identities) {
        Json object = tidied({{"title", identity.key},
                              {"index", identity.index},
                              {"peers", identity.peers == 1 ? Json() : Json(identity.peers)},
                              {"fingerprint", identity.fingerprint}});
        if (!identity.nodes.empty()) // as a range, since a search for each key would take quadratic time
            object["nodes"] = Json::object_t(identity.nodes.begin(), identity.nodes.end());
        file["identities"].push_back(std::move(object));
    }
    return file.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace fxlens
