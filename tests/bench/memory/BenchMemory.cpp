#include "core/base/Error.h"
#include "core/io/Open.h"
#include "core/lenses/memory/Sweep.h"
#include "tests/gpu/Workloads.h"

#include <cstdio>
#include <ctime>
#include <iostream>
#include <numeric>

using namespace fxlens;
using compute::test::medianMilliseconds;

namespace {

constexpr const char* Usage = "usage: bench_memory slider FILE [SYMBOL]\n"
                              "       bench_memory cycles|edges model|random EDGE_COUNT\n";

/// Prints the processor time too, which other programs on the machine disturb less.
template <typename Work>
void time(const char* title, std::size_t rounds, Work work)
{
    const std::clock_t start = std::clock();
    const double median = medianMilliseconds(rounds, work);
    const double processor = 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    std::printf("%s: %.2f ms median, %.2f ms of processor time on average\n", title, median,
                processor / static_cast<double>(rounds));
}

void timeSlider(const std::string& path, const std::string& symbol)
{
    const Document document = openFiles({path});
    const std::size_t index = document.mainGraph();
    const auto engine = compute::makeEngine(compute::EngineChoice::Cpu);
    GraphCache cache(document.graphs[index]);
    Settings settings{.memory = {.symbols = {{symbol, 2048}}, .gpu = "h100"}};
    Report report;
    const auto result = [&]() -> const MemoryResult& { return dynamic_cast<const MemoryResult&>(*report.result); };
    const auto run = [&] { report = runMemoryLens({document, index, settings, *engine, cache}); };

    time("first run", 1, run);
    std::printf("%zu nodes, %zu symbols, %s\n", cache.graph().nodeCount(), result().symbols.size(),
                report.summary.c_str());
    std::size_t shown = 0;
    time("slider move, with the timeline and the list at the peak", 101, [&] {
        ++settings.memory.symbols[symbol];
        run();
        shown = result().timeline().size() + result().aliveAt(result().peakNode).size();
    });
    std::vector<std::int64_t> values(1024);
    std::iota(values.begin(), values.end(), 1);
    time("sweep of 1,024 values", 5, [&] { shown = sweepSymbol(result(), symbol, values, *engine).size(); });
    time("largest value that fits", 5, [&] { shown = largestFit(result(), symbol, *engine).has_value(); });
}

void timeCycles(const compute::test::EdgeColumns& graph)
{
    const auto engine = compute::makeEngine(compute::EngineChoice::Cpu);
    compute::Components components;
    time("cycles", 7, [&] { components = engine->cyclicComponents(graph.edges()); });
    std::size_t nodes = 0;
    for (const auto& component : components)
        nodes += component.size() > 1 ? component.size() : 0;
    std::printf("%zu nodes in components of several\n", nodes);
}

/// All sources and then all users, as 32-bit numbers.
void writeEdges(const compute::test::EdgeColumns& graph)
{
    for (const auto* column : {&graph.from, &graph.to})
        std::fwrite(column->data(), sizeof(compute::Index), column->size(), stdout);
}

} // namespace

/// Times the memory lens and the cycles pass on the CPU engine.
int main(int argc, char** argv)
{
    const std::vector<std::string> args(argv + 1, argv + argc);
    const std::int64_t edgeCount = args.size() == 3 ? toInteger(args[2]).value_or(0) : 0;
    try {
        if (args.size() >= 2 && args[0] == "slider") {
            timeSlider(args[1], args.size() > 2 ? args[2] : "s0");
        } else if (edgeCount >= 1000 && (args[0] == "cycles" || args[0] == "edges")) {
            const auto make = args[1] == "model" ? compute::test::modelShapedGraph : compute::test::randomGraph;
            (args[0] == "cycles" ? timeCycles : writeEdges)(make(static_cast<std::size_t>(edgeCount)));
        } else {
            std::cerr << Usage;
            return 2;
        }
    } catch (const Error& error) {
        std::cerr << error.describe() << '\n';
        return 2;
    }
}
