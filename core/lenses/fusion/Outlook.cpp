#include "core/lenses/fusion/Outlook.h"

#include "core/base/Text.h"
#include "core/lenses/report/Figures.h"

#include <algorithm>

namespace fxlens::fusion {

using inductor::Recording;

Lines outlookOf(const FusionResult& result)
{
    Lines lines;
    const Totals& start = result.effect ? result.start : result.totals;
    std::vector<std::string> switches;
    for (const auto& [name, value] : result.ownSwitches)
        switches.push_back(concat(name, "=", value));
    if (!result.modelLaunches && !switches.empty())
        lines.push_back(concat("It starts from the program's own ", join(switches, ", "), "."));
    if (result.modelLaunches) {
        lines.push_back(concat("Read from Inductor's code: ", counted(start.launches, "kernel"),
                               switches.empty() ? "" : ", with ", join(switches, ", "), "."));
        if (result.modelLaunches != start.launches) {
            lines.push_back(concat("The model disagrees: it gives ", withCommas(*result.modelLaunches),
                                   " at the file's own switches, so take its changes as rough."));
        }
    }
    if (result.unfused && start.seconds > 0) {
        lines.push_back(concat(result.effect ? "Without your switches, one" : "One", " run takes ",
                               formatSeconds(start.seconds.value_or(0)), ", ", result.timeBasis, "."));
    }
    if (result.effect) {
        lines.push_back(concat("Your switches are predicted to give ", result.effect->text(), "."));
        for (const std::string& line : result.effect->regroupingLines(3))
            lines.push_back(line + ".");
    }
    return lines;
}

std::string verdictOf(const inductor::CudaGraph& cudaGraph)
{
    const auto those = [&](std::string_view what) {
        const auto count = std::ranges::count(cudaGraph.obstacles, cudaGraph.recording, &inductor::Obstacle::effect);
        return concat(what, counted(static_cast<std::uint64_t>(count), "node"), ".");
    };
    const std::string_view anew = cudaGraph.hasSymbols ? " Each set of sizes is recorded anew." : "";
    switch (cudaGraph.recording) {
    case Recording::Whole:
        return concat("With mode=\"reduce-overhead\" it is predicted to run as one CUDA graph.", anew);
    case Recording::Partitioned:
        return concat(those("With mode=\"reduce-overhead\" it is predicted to run as CUDA graphs, apart from "), anew);
    case Recording::Prevented:
        return those("It is predicted not to run as a CUDA graph, because of ");
    case Recording::NoGpu:
        return "It runs on the CPU, so it cannot be a CUDA graph.";
    default:
        return std::ranges::count(cudaGraph.obstacles, Recording::Unknown, &inductor::Obstacle::effect) > 0
                   ? those("Whether it can run as a CUDA graph depends on ")
                   : "The file says too little to tell whether it can run as a CUDA graph.";
    }
}

std::vector<Refusal> obstaclesOf(const inductor::CudaGraph& cudaGraph)
{
    std::vector<Refusal> found;
    for (const Recording effect : {Recording::Prevented, Recording::Unknown, Recording::Partitioned}) {
        for (const inductor::Obstacle& obstacle : cudaGraph.obstacles) {
            if (obstacle.effect == effect)
                addRefusal(found, obstacle.reason, obstacle.node);
        }
    }
    return found;
}

std::string_view verbOf(Recording effect)
{
    return effect == Recording::Partitioned ? "partitions"
           : effect == Recording::Prevented ? "prevents"
                                            : "may prevent";
}

} // namespace fxlens::fusion
