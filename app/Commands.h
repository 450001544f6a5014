#pragma once

#include "app/Outputs.h"
#include "app/PictureFlags.h"
#include "core/compute/Engine.h"
#include "core/settings/Flag.h"

namespace fxlens {

struct Lens;
struct ProgramCommand;

/// Everything that the command line can say. Each command reads the part that concerns it.
struct Options {
    std::vector<std::string> files;
    bool json = false;
    std::optional<std::string> graph;
    std::size_t runsAgo = 0;
    compute::EngineChoice engine = compute::EngineChoice::Auto;

    GivenFlags flags; ///< Those of the settings' fields, and a lens's own.
    std::string workspace;
    std::string save;

    bool needsGraph = true;
    bool takesNoticesAlone = false; ///< Its files may hold graph breaks or recompilations, and no graph.
    bool readsSources = true;
    bool isAboutFiles = false;     ///< The command wants the graphs as they are written, and not as they run.
    bool coversEveryGraph = false; ///< Those of earlier runs and abandoned attempts too.

    std::optional<const Lens*> lens; ///< Null shows the structure alone.
    const ProgramCommand* program = nullptr;
    Severity failOn = Severity::Error;
    std::string baseline; ///< `check` fails only on what this file or folder does not have.

    std::string output;
    std::optional<LayoutEngine> layout;
    std::optional<std::size_t> depth;
    std::optional<std::string> focus;
    bool flat = false;
    std::optional<bool> dark;
    bool foldsKernels = false;
    bool showsStep = false;
    PictureFlags picture;
    std::string screenshot;

    std::optional<std::string> graphB; ///< Of two that are compared. `graph` and `rank` pick the first.
    std::optional<std::int64_t> rank;
    std::optional<std::int64_t> rankB;
    std::string diffFrom; ///< The file that FILE is compared with.

    std::vector<std::string> command; ///< What `record` runs.

    Outputs* outputs = nullptr; ///< Takes every file that a command writes.
};

/// Each returns the exit status, 0 or 1, or throws Error.
using Command = int (*)(const Options&);

int runInfo(const Options& options);
int runLens(const Options& options);
int runProgramCommand(const Options& options);
int runScript(const Options& options);
int runCheck(const Options& options);
int runConvert(const Options& options);
int runLayout(const Options& options);
int runExport(const Options& options);
int runDiff(const Options& options);
int runSamples(const Options& options);
int runRecord(const Options& options); ///< Ends the process as the recorded command ended.
int runWindow(const Options& options);

/// Fills `options` and returns the command to run. Null if the help or the version was printed instead.
/// Throws Error for bad usage.
[[nodiscard]] Command parseCommandLine(int argc, char** argv, Options& options);

} // namespace fxlens
