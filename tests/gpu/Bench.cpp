#include "tests/gpu/Bench.h"

#include "tests/gpu/Workloads.h"

#include <cstdio>
#include <string>

namespace fxlens::compute::test {
namespace {

/// Times one pass and prints its row. `pass` takes an engine and whether its input may stay resident.
template <typename Pass>
bool compare(const std::string& title, std::size_t rounds, Engine* cuda, Pass pass)
{
    const auto cpu = makeEngine(EngineChoice::Cpu);
    const auto expected = pass(*cpu, true);
    bool equal = true;
    const auto time = [&](Engine& engine, bool resident) {
        decltype(pass(engine, resident)) result;
        const double milliseconds = medianMilliseconds(rounds, [&] { result = pass(engine, resident); });
        equal &= result == expected;
        return milliseconds;
    };
    const double onCpu = time(*cpu, true);
    std::printf("%-44s %10.3f", title.c_str(), onCpu);
    if (cuda) {
        equal &= pass(*cuda, true) == expected; // which also loads the kernels and grows the buffers
        const double resident = time(*cuda, true);
        const double withTransfers = time(*cuda, false);
        std::printf(" %10.3f %7.1fx %10.3f %7.1fx  %s", resident, onCpu / resident, withTransfers,
                    onCpu / withTransfers, equal ? "equal" : "DIFFERENT");
    }
    std::printf("\n");
    std::fflush(stdout);
    return equal;
}

bool compareCycles(const char* shape, const EdgeColumns& graph, std::size_t edgeCount, Engine* cuda)
{
    const std::uint64_t key = newEdgesKey();
    return compare(
        "cycles, " + std::string(shape) + ", " + std::to_string(edgeCount) + " edges", edgeCount > 10'000'000 ? 3 : 7,
        cuda, [&](Engine& engine, bool resident) { return engine.cyclicComponents(graph.edges(resident ? key : 0)); });
}

bool comparePeaks(Index tensorCount, Index variantCount, Engine* cuda)
{
    const SharedTensors tensors = trainingRun(tensorCount);
    const std::vector<std::int64_t> sizes = sizeTables(*tensors, variantCount);
    // An engine keeps one run, so that it has to send each of two that take turns.
    const SharedTensors turns[] = {std::make_shared<const Tensors>(*tensors),
                                   std::make_shared<const Tensors>(*tensors)};
    std::size_t turn = 0;
    return compare("peaks, " + std::to_string(tensorCount) + " nodes, " + std::to_string(variantCount) + " variants", 7,
                   cuda, [&](Engine& engine, bool resident) {
                       return engine.peaks(resident ? tensors : turns[++turn % 2], sizes, variantCount);
                   });
}

} // namespace

bool runBench(Engine* cuda, std::size_t maxEdges)
{
    std::printf("%-44s %10s%s\n", "median times in ms", "CPU", cuda ? "      CUDA, resident      with transfers" : "");
    bool equal = true;
    for (std::size_t edgeCount = 10'000; edgeCount <= maxEdges; edgeCount *= 10) {
        equal &= compareCycles("model-shaped", modelShapedGraph(edgeCount), edgeCount, cuda);
        equal &= compareCycles("random", randomGraph(edgeCount), edgeCount, cuda);
    }
    for (const Index variantCount : {1, 16, 128, 1024, 8192})
        equal &= comparePeaks(30'000, variantCount, cuda);
    return equal;
}

} // namespace fxlens::compute::test
