#include "core/io/Folder.h"

#include "core/base/Error.h"
#include "core/io/trace/Stages.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <numeric>

namespace fxlens {
namespace {

namespace fs = std::filesystem;

/// tlparse numbers what it writes: `aot_forward_graph_12.txt`. Gives the number, and leaves the rest in `stem`.
std::optional<std::int64_t> takeCounter(std::string_view& stem)
{
    const std::size_t underscore = stem.rfind('_');
    const auto counter = underscore == std::string_view::npos ? std::nullopt : toInteger(stem.substr(underscore + 1));
    if (counter)
        stem = stem.substr(0, underscore);
    return counter;
}

/// tlparse's folder for a compilation is `AUTOGRAD_FRAME_COMPILE_ATTEMPT`, where AUTOGRAD is `-` or left out if there
/// is none. Empty for any other name.
std::string compileIdOfFolder(std::string_view name)
{
    std::vector<std::string_view> parts = split(name, '_');
    if (parts.size() == 4 && parts[0] == "-")
        parts.erase(parts.begin());
    if (parts.size() < 3 || parts.size() > 4 ||
        !std::all_of(parts.begin(), parts.end(), [](std::string_view part) { return toInteger(part).has_value(); }))
        return {};
    return parts.size() == 3 ? concat(parts[0], "/", parts[1]) : concat("!", parts[0], "/", parts[1], "/", parts[2]);
}

bool isCopy(const fs::path& file)
{
    const std::string name = file.filename().string();
    if (!compileIdOfFolder(file.parent_path().filename().string()).empty())
        return name.starts_with("fx_graph_runnable") || contains(name, "cache") || name.ends_with(".html");
    std::error_code absent;
    return name == "fx_graph_runnable.py" && fs::exists(file.parent_path() / "fx_graph_readable.py", absent);
}

/// tlparse keeps the trace beside its report, and the trace says all that the report does.
std::optional<fs::path> traceOfReport(const fs::path& folder)
{
    std::error_code absent;
    for (const char* name : {"raw.log", "raw.log.gz"}) {
        if (fs::is_regular_file(folder / name, absent) && fs::exists(folder / "index.html", absent))
            return folder / name;
    }
    return std::nullopt;
}

/// In tlparse's folders the counter gives the order of the stages.
std::string sortKey(const fs::path& file)
{
    const std::string name = file.stem().string();
    std::string_view stem = name;
    const auto counter = takeCounter(stem);
    if (!counter || compileIdOfFolder(file.parent_path().filename().string()).empty())
        return file.string();
    return (file.parent_path() / std::to_string(*counter)).string();
}

} // namespace

std::vector<std::string> filesToRead(const std::string& folder)
{
    if (const auto trace = traceOfReport(folder))
        return {trace->string()};
    std::vector<std::pair<std::string, std::string>> keysAndPaths;
    const auto add = [&](const fs::path& file) { keysAndPaths.emplace_back(sortKey(file), file.string()); };
    for (std::vector<fs::path> folders{folder}; !folders.empty();) {
        const fs::path listed = std::move(folders.back());
        folders.pop_back();
        std::error_code error;
        for (fs::directory_iterator entry(listed, error), end; entry != end; entry.increment(error)) {
            std::error_code why; // a link that leads nowhere holds nothing, but one that may not be followed might
            const fs::file_type type = entry->status(why).type();
            if (type != fs::file_type::directory) {
                if ((type == fs::file_type::regular || why == std::errc::permission_denied) && !isCopy(*entry))
                    add(*entry);
            } else if (const auto trace = traceOfReport(*entry)) {
                add(*trace);
            } else if (!entry->is_symlink(why)) {
                folders.push_back(*entry);
            }
        }
        if (error && listed == folder)
            throw Error("cannot list it: " + error.message(), 0, folder);
        if (error)
            add(listed);
    }
    std::sort(keysAndPaths.begin(), keysAndPaths.end(), [](const auto& a, const auto& b) {
        return a.first == b.first ? a.second < b.second : strverscmp(a.first.c_str(), b.first.c_str()) < 0;
    });
    std::vector<std::string> paths;
    for (auto& entry : keysAndPaths)
        paths.push_back(std::move(entry.second));
    return paths;
}

void describeFromPath(const std::string& path, GraphInfo& info)
{
    if (!info.stage.empty() || !info.compileId.empty())
        return;
    const fs::path file(path);
    const std::string name = file.stem().string();
    const std::string folder = file.parent_path().filename().string();
    if (std::string compileId = compileIdOfFolder(folder); !compileId.empty()) {
        std::string_view kind = name;
        if (!takeCounter(kind))
            return;
        info.compileId = std::move(compileId);
        info.attempt = toInteger(afterLast(folder, '_')).value_or(0);
        info.stage = stageOfRecord(kind);
        const std::string above = file.parent_path().parent_path().filename().string();
        if (std::string_view rank = above; !info.rank && consume(rank, "rank_"))
            info.rank = toInteger(rank);
    } else if (name == "fx_graph_transformed") {
        info.stage = "post-grad";
    } else if (name == "fx_graph_readable") { // in model__0_forward_1.0 and the like
        if (contains(folder, "_backward_"))
            info.stage = "backward";
        else if (contains(folder, "_forward_") || contains(folder, "_inference_"))
            info.stage = "forward";
    }
}

void sortByRank(Document& document)
{
    const std::size_t count = document.graphs.size();
    // A nested graph goes where its outermost graph goes.
    std::vector<std::optional<std::int64_t>> ranks;
    for (const Graph& graph : document.graphs)
        ranks.push_back(graph.info.parent ? ranks[*graph.info.parent] : graph.info.rank);
    std::vector<std::size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return ranks[a] < ranks[b]; });

    std::vector<std::size_t> newIndices(count);
    std::vector<Graph> sorted;
    sorted.reserve(count);
    for (const std::size_t index : order) {
        newIndices[index] = sorted.size();
        Graph& graph = sorted.emplace_back(std::move(document.graphs[index]));
        if (graph.info.parent)
            graph.info.parent = newIndices[*graph.info.parent];
    }
    document.graphs = std::move(sorted);
}

} // namespace fxlens
