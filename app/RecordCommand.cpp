#include "app/Commands.h"
#include "app/Foreground.h"
#include "core/base/ShellWord.h"

#include <QDir>
#include <QDirIterator>
#include <QTemporaryDir>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <set>
#include <unistd.h>

namespace fxlens {
namespace {

namespace fs = std::filesystem;

/// A file if its name ends in .json, or else a folder.
struct CaptureOutput {
    fs::path path;
    bool isFolder = true;

    [[nodiscard]] fs::path folder() const { return isFolder ? path : path.parent_path(); }

    /// Whether a file in its folder would be opened as part of it.
    [[nodiscard]] bool holds(const fs::path& file) const
    {
        return isFolder || file == path || file.filename().string().starts_with(path.stem().string() + ".rank");
    }
};

/// Throws Error now, rather than after hours of training, if it cannot be written.
CaptureOutput captureOutputFor(std::string name)
{
    if (name.empty()) {
        name = "fxlens-capture";
        for (int number = 2; fs::exists(fs::symlink_status(name)); ++number)
            name = "fxlens-capture-" + std::to_string(number);
    }
    CaptureOutput output{fs::absolute(name), fs::is_directory(name) || !name.ends_with(".json")};
    if (output.isFolder)
        output.path = fs::weakly_canonical(output.path / "x").parent_path();
    else if (fs::exists(name)) // which refuses a file of another kind, and changes nothing
        const OutputFile trial({name, FileKind::GraphFile, {}}, std::string_view());

    fs::path existing = output.folder();
    while (!fs::exists(existing))
        existing = existing.parent_path();
    if (!fs::is_directory(existing))
        throw Error("a file is in the way; give a folder, or a name that ends in .json", 0, name);
    if (access(existing.c_str(), W_OK | X_OK) != 0)
        throw Error(concat("cannot write there: ", std::strerror(errno)), 0, name);
    return output;
}

/// Fills the folder that goes first on PYTHONPATH. fxlens/_record.py says what its links mean.
void prepareRecorder(const fs::path& folder, const CaptureOutput& output)
{
    const QDir source(":/python");
    const QDir target(folder);
    fs::create_directory(folder / "fxlens");
    for (QDirIterator files(source.path(), QDir::Files, QDirIterator::Subdirectories); files.hasNext();) {
        QFile file(files.next());
        if (!file.copy(target.filePath(source.relativeFilePath(file.fileName()))))
            throw Error(concat("cannot write there: ", file.errorString().toStdString()), 0, folder);
    }
    fs::create_directory(folder / "claims");
    fs::create_symlink(output.isFolder ? output.path / "" : output.path, folder / "output");
    const QByteArray others = qgetenv("PYTHONPATH");
    qputenv("PYTHONPATH", folder.c_str() + (others.isEmpty() ? others : ':' + others));
}

/// Says what to run on the files that were written since `start`. False if there are none.
bool reportCapture(const CaptureOutput& output, fs::file_time_type start)
{
    const auto shown = [](const fs::path& path) {
        const std::string near = path.lexically_proximate(fs::current_path());
        return shellWord(near.starts_with("..") || near.starts_with('-') ? path.string() : near);
    };
    std::set<std::string> written;
    bool hasOlder = false;
    bool hasRanks = false;
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(output.folder(), absent)) {
        const std::string name = entry.path().filename();
        if (!output.holds(entry) || name.starts_with('.'))
            continue;
        const bool isLog = name.ends_with(".collectives.jsonl");
        const bool isOurs = (isLog || name.ends_with(".json")) && (!output.isFolder || name.starts_with("rank"));
        if (isOurs && entry.last_write_time(absent) >= start) {
            written.insert(shown(entry));
            hasRanks |= isLog;
        } else {
            hasOlder = true;
        }
    }
    if (written.empty())
        return false;

    const std::string files =
        output.isFolder && !hasOlder ? shown(output.path) : join({written.begin(), written.end()}, " ");
    std::string text = concat("fxlens: recorded ", files, "\n");
    if (hasOlder)
        text += concat("fxlens: ", shown(output.folder()), " also holds files that are not from this run\n");
    const auto suggest = [&](std::string_view command, std::string_view purpose) {
        text += concat("  fxlens ", command, files, "  # ", purpose, "\n");
    };
    suggest("", "open the window");
    suggest("compiles ", "what torch.compile did");
    if (hasRanks)
        suggest("cycles ", "whether the ranks agree");
    suggest("export -o report.html ", "a page to share");
    for (const std::string_view line : split(trimmed(text), '\n'))
        std::fprintf(stderr, "%s\n", printable(line).c_str());
    return true;
}

/// Why the command left no capture.
const char* reasonForNothing(const fs::path& folder)
{
    if (!fs::exists(folder / "started"))
        return "no Python of the command read PYTHONPATH. Leave out -E, -I and -S, and where a script sets "
               "PYTHONPATH, have it add to the old value";
    if (fs::is_empty(folder / "claims"))
        return "the command compiled nothing with torch.compile, and was no distributed job. For a model that is not "
               "compiled, call fxlens.save";
    return "the capture could not be written";
}

int recordedStatus(const Options& options)
{
    const CaptureOutput output = captureOutputFor(options.output);
    const QTemporaryDir temporary(QDir::temp().absoluteFilePath("fxlens-record-XXXXXX"));
    if (!temporary.isValid() || temporary.path().contains(':'))
        throw Error("cannot make a folder for PYTHONPATH here; set TMPDIR", 0, QDir::tempPath().toStdString());
    const fs::path folder = QDir(temporary.path()).filesystemCanonicalPath();
    prepareRecorder(folder, output);
    const fs::file_time_type start = fs::last_write_time(folder / "claims");

    const int status = runInForeground(options.command);

    try {
        std::set<fs::path> claimed;
        for (const fs::directory_entry& claim : fs::directory_iterator(folder / "claims"))
            claimed.insert(fs::read_symlink(claim));
        bool hasAny = false;
        for (const fs::path& path : claimed)
            hasAny |= reportCapture({path, output.isFolder}, start);
        if (!hasAny)
            std::fprintf(stderr, "fxlens: nothing was recorded: %s.\n", reasonForNothing(folder));
    } catch (const fs::filesystem_error& error) { // the command's status matters more
        std::fprintf(stderr, "fxlens: cannot tell what was recorded: %s\n", printable(error.what()).c_str());
    }
    return status;
}

} // namespace

int runRecord(const Options& options)
{
    endAs(recordedStatus(options));
}

} // namespace fxlens
