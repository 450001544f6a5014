#include "core/base/Error.h"
#include "core/io/InputFile.h"
#include "core/lenses/fusion/Switches.h"
#include "core/workspace/AnnotationsJson.h"
#include "core/workspace/OutputFile.h"
#include "core/workspace/ReadFields.h"
#include "core/workspace/ShardingSection.h"
#include "core/workspace/Spellings.h"
#include "core/workspace/Workspace.h"

#include <filesystem>

namespace fxlens {
namespace {

using namespace reading;

Sources sourcesFrom(const Parsed& file, const std::string& workspacePath)
{
    namespace fs = std::filesystem;
    const fs::path folder = realPathOf(workspacePath).parent_path();
    Sources sources;
    for (const Parsed& source : list(file, "sources")) {
        if (source.contains("lines")) {
            sources.textName = text(source, "name");
            sources.text = join(required<std::vector<std::string>>(source, "lines"), "\n");
        } else {
            const auto bytes = optional<std::vector<std::uint8_t>>(source, "path_bytes");
            const auto path = bytes ? std::string(bytes->begin(), bytes->end()) : required<std::string>(source, "path");
            sources.paths.push_back((folder / path).lexically_normal().string());
        }
    }
    if (!sources.paths.empty() && !sources.text.empty())
        throw Error("\"sources\" must be either paths or one text");
    return sources;
}

FusionSettings fusionFrom(const Parsed& object)
{
    FusionSettings settings{.preset = text(object, "preset"), .comparedPreset = text(object, "against")};
    const Parsed switches = part(object, "switches");
    for (const auto& entry : switches.items())
        settings = fusion::withSwitch(
            settings, entry.key(), entry.value().is_string() ? entry.value().get<std::string>() : entry.value().dump());
    static_cast<void>(fusion::Switches(settings));
    return settings;
}

Settings settingsFrom(const Parsed& object)
{
    Settings settings;
    for (const Parsed& item : list(object, "dependencies"))
        settings.dependencies.push_back({required<std::string>(item, "node"), required<std::string>(item, "needed"),
                                         optional<std::size_t>(item, "graph")});
    settings.merge = optional<std::vector<std::string>>(object, "merge").value_or(std::vector<std::string>());
    for (const Parsed& item : list(object, "allowlist")) {
        static_cast<void>(required<std::string>(item, "action"));
        settings.allowlist.edits.push_back(
            {word<AllowlistAction>(item, "action", AllowlistActionNames), required<std::string>(item, "pattern")});
    }
    const Parsed symbols = part(object, "symbols");
    for (const auto& entry : symbols.items())
        settings.memory.symbols[entry.key()] = required<std::int64_t>(symbols, entry.key().c_str());
    const Parsed gpu = part(object, "gpu");
    settings.memory.gpu = text(gpu, "id");
    settings.memory.capacity = optional<std::int64_t>(gpu, "capacity");
    settings.memory.bandwidth = optional<double>(gpu, "bandwidth");
    settings.memory.peakFlops = optional<double>(gpu, "flops");
    settings.memory.measure = word<Measure>(object, "heat", spellings::Measures);
    settings.sharding = shardingFrom(part(object, "sharding"));
    settings.fusion = fusionFrom(part(object, "fusion"));
    const Parsed target = part(object, "target");
    settings.target = {text(target, "torch"), text(target, "python"), text(target, "min_torch"),
                       text(target, "max_torch")};
    return settings;
}

SavedEntry entryFrom(const Parsed& object)
{
    return {text(object, "node"), text(object, "group"), text(object, "last_group")};
}

PictureOptions pictureFrom(const Parsed& object)
{
    PictureOptions picture{word<PictureOptions::Scope>(object, "scope", spellings::Scopes),
                           word<PictureOptions::Background>(object, "background", spellings::Backgrounds),
                           optional<bool>(object, "legend").value_or(true),
                           optional<bool>(object, "notes").value_or(true),
                           optional<bool>(object, "findings").value_or(true),
                           optional<double>(object, "scale")};
    picture.source = optional<bool>(object, "source").value_or(false);
    if (picture.scale && *picture.scale <= 0)
        throw Error(R"("scale" must be more than 0)");
    if (const Parsed area = part(object, "area"); !area.empty())
        picture.area = {required<double>(area, "left"), required<double>(area, "top"), required<double>(area, "right"),
                        required<double>(area, "bottom")};
    return picture;
}

SavedView viewFrom(const Parsed& object)
{
    const Parsed focus = part(object, "focus");
    SavedView view{.graphIndex = optional<std::size_t>(part(object, "graph"), "index"),
                   .graphTitle = text(part(object, "graph"), "title"),
                   .open = optional<std::vector<std::string>>(object, "open"),
                   .focus = word<Focus::Kind>(focus, "kind", spellings::FocusKinds),
                   .focusSubject = entryFrom(part(focus, "subject")),
                   .focusOther = entryFrom(part(focus, "other")),
                   .selection = entryFrom(part(object, "selection")),
                   .lens = text(object, "lens"),
                   .flat = optional<bool>(object, "flat").value_or(false),
                   .layout = word<LayoutEngine>(object, "layout", spellings::LayoutEngines),
                   .foldsKernels = optional<bool>(object, "fold_kernels").value_or(false),
                   .picture = pictureFrom(part(object, "export"))};
    for (const Parsed& entry : list(object, "also_selected"))
        view.alsoSelected.push_back(entryFrom(entry));
    if (const Parsed camera = part(object, "camera"); !camera.empty()) {
        view.centre = {required<double>(camera, "x"), required<double>(camera, "y")};
        view.zoom = std::clamp(required<double>(camera, "zoom"), 1e-7, 4.0);
    }
    return view;
}

GraphIdentity identityFrom(const Parsed& object)
{
    using Nodes = std::map<std::string, std::string>;
    return {text(object, "title"), required<std::size_t>(object, "index"),
            optional<std::size_t>(object, "peers").value_or(1), text(object, "fingerprint"),
            optional<Nodes>(object, "nodes").value_or(Nodes())};
}

Parsed parsed(const std::string& contents)
{
    constexpr int DeepestNesting = 32;
    try {
        return Parsed::parse(contents, [](int depth, Parsed::parse_event_t, Parsed&) {
            return depth <= DeepestNesting ? true : throw Error("brackets nest too deeply for a workspace");
        });
    } catch (const Parsed::parse_error& error) {
        const std::string_view before = std::string_view(contents).substr(0, error.byte > 0 ? error.byte - 1 : 0);
        throw Error(error.byte > contents.size() ? "the workspace is cut off" : "the workspace is not valid JSON",
                    1 + static_cast<std::size_t>(std::count(before.begin(), before.end(), '\n')));
    } catch (const Parsed::out_of_range&) {
        throw Error("a number in the workspace is too large");
    }
}

} // namespace

bool isWorkspaceFile(const std::string& path)
{
    std::error_code leftToTheReaders;
    if (!std::filesystem::is_regular_file(path, leftToTheReaders))
        return false;
    try {
        const InputFile file(path);
        std::string_view head = file.head();
        consume(head, "\xEF\xBB\xBF");
        return trimmed(head).starts_with('{') && contains(head, "\"fxlens-workspace\"") &&
               !contains(head, "\"fxlens-graph\"");
    } catch (const Error&) {
        return false;
    }
}

Workspace readWorkspace(const std::string& path)
{
    try {
        const Parsed file = parsed(InputFile(path).readAll({}));
        if (text(file, "format") != "fxlens-workspace")
            throw Error(R"(it is not a workspace, which has "format": "fxlens-workspace")");
        if (const auto version = required<std::int64_t>(file, "version"); version < 1 || version > WorkspaceVersion) {
            throw Error(concat("this workspace has version ", std::to_string(version),
                               ", but this fxlens reads versions from 1 up to ", std::to_string(WorkspaceVersion)));
        }
        Workspace workspace{sourcesFrom(file, path), settingsFrom(part(file, "settings")),
                            viewFrom(part(file, "view"))};
        workspace.settings.annotations = annotationsFrom(part(file, "annotations"));
        for (const Parsed& identity : list(file, "identities"))
            workspace.identities.push_back(identityFrom(identity));
        return workspace;
    } catch (const Error& error) {
        throw Error(error.what(), error.line(), path);
    }
}

} // namespace fxlens
