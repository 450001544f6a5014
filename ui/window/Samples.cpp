#include "ui/window/Samples.h"

#include "core/base/Error.h"
#include "core/workspace/OutputFile.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"

#include <QDirIterator>
#include <QFileInfo>
#include <QResource>
#include <QStandardPaths>
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>

namespace fxlens {
namespace {

constexpr QLatin1String SampleResources(":/samples/");

std::string bundledBytes(const QString& resource)
{
    return QResource(resource).uncompressedData().toStdString();
}

bool holdsExactly(const std::filesystem::path& path, const std::string& bytes)
{
    std::error_code irregular;
    if (std::filesystem::file_size(path, irregular) != bytes.size())
        return false;
    std::ifstream file(path, std::ios::binary);
    return std::string(std::istreambuf_iterator<char>(file), {}) == bytes;
}

/// Writes what is missing of the files under `part`, and returns the paths at which something else is.
std::vector<std::string> unpackSamples(const char* part, const std::filesystem::path& folder)
{
    std::vector<std::string> different;
    for (QDirIterator files(SampleResources + part, QDir::Files, QDirIterator::Subdirectories); files.hasNext();) {
        const QString resource = files.next();
        const std::filesystem::path path = folder / resource.mid(SampleResources.size()).toStdString();
        const std::string bytes = bundledBytes(resource);
        std::error_code failure;
        if (std::filesystem::exists(std::filesystem::symlink_status(path, failure))) {
            if (!holdsExactly(path, bytes))
                different.push_back(path);
            continue;
        }
        std::filesystem::create_directories(path.parent_path(), failure);
        if (failure)
            throw Error("cannot make the folder: " + failure.message(), 0, path.parent_path());
        writeFile({path, FileKind::GraphFile, {}}, bytes);
    }
    std::ranges::sort(different);
    return different;
}

/// A folder has to be real, for its readers and for the program in it to be shown as the source.
Sources sourcesOfSample(const Sample& sample)
{
    if (!QFileInfo(SampleResources + sample.file).isDir())
        return {.textName = sample.file, .text = bundledBytes(SampleResources + sample.file)};
    const std::vector<std::string> outdated = unpackSamples(sample.file, sampleCache());
    for (const std::string& path : outdated)
        QFile::remove(toQt(path));
    if (!outdated.empty())
        unpackSamples(sample.file, sampleCache());
    return {.paths = {sampleCache() + sample.file}};
}

} // namespace

std::span<const Sample> questionSamples()
{
    static constexpr Sample Samples[] = {
        {"recompiles", "Why does it recompile?", "", "The TORCH_TRACE log of a loop that ends up in eager mode"},
        {"fit", "Will it fit, and how should I shard it?", "memory", "A model of 6.7 billion parameters on an H100",
         [](Workspace& workspace) {
             workspace.view.showsStep = true;
             workspace.settings.memory.gpu = "h100";
             workspace.settings.training.precision = Precision::Mixed;
         }},
        {"hang", "Why did it hang?", "cycles", "Flight Recorder dumps of four ranks"},
        {"time", "Where does the time go?", "profile", "A profile of two training steps, on the model's graph"},
        {"fusion", "Which fuser settings help?", "fusion", "A model of many small kernels, to try Suggest Settings on",
         [](Workspace& workspace) {
             workspace.settings.fusion = {.preset = "inductor", .switches = {{"device", "cuda"}}};
         }},
    };
    return Samples;
}

std::span<const Sample> otherSamples()
{
    static constexpr Sample Samples[] = {
        {"host-sync.txt", "A step that waits for the GPU", "devices"},
        {"transformer.txt", "A six-layer transformer", ""},
        {"tensor-parallel.txt", "A tensor-parallel MLP", "sharding"},
        {"gated-block.txt", "A block that each fuser cuts differently", "fusion"},
        {"cycle.txt", "A graph with a cycle", "cycles"},
        {"profile.json", "A profile without a graph", "profile"},
        {"deadlock.json", "A deadlock among eight compiled ranks", "cycles"},
    };
    return Samples;
}

void openSample(OpenDocument& document, const Sample& sample)
{
    Workspace workspace{.view = {.lens = sample.lens}};
    try {
        workspace.sources = sourcesOfSample(sample);
    } catch (const Error& error) {
        emit document.failed(displayed(error.describe()));
        return;
    }
    if (sample.prepare)
        sample.prepare(workspace);
    document.open(workspace);
}

std::string sampleCache()
{
    return QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation).toStdString() + "/fxlens/samples/";
}

std::vector<std::string> writeSamples(const std::string& folder)
{
    return unpackSamples("", folder);
}

} // namespace fxlens
