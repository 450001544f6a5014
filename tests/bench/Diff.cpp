// Usage: bench_diff FILE TRIALS     prints how many trials of random edits are reported exactly, as JSON
//        bench_diff FILE            prints the graph after 20 random edits and a renaming, as a graph file
#include "core/io/Open.h"
#include "core/io/json/JsonWriter.h"
#include "tests/core/diff/RandomEdits.h"

#include <cstdio>

using namespace fxlens;
using namespace fxlens::test;

int main(int argc, char** argv)
{
    if (argc < 2)
        return 2;
    const Document document = openFiles({argv[1]});
    const Graph& graph = document.graphs[document.mainGraph()];
    if (argc == 2) {
        std::mt19937 random(1);
        Document edited;
        edited.graphs.push_back(randomTrial(graph, {.count = 20}, random).b);
        writeGraphFile(edited, [](std::string_view piece) { std::fwrite(piece.data(), 1, piece.size(), stdout); });
        return 0;
    }
    constexpr unsigned FirstSeed = 100'000; // past those of the tests
    const auto trials = static_cast<unsigned>(std::stoul(argv[2]));
    const auto exact = [&](const EditOptions& options) { return exactTrials(graph, options, trials, FirstSeed); };
    std::printf("{\"nodes\": %zu, \"exact\": [%u, %u, %u, %u]}\n", graph.nodeCount(), exact({}),
                exact({.strips = true}), exact({.apart = false, .strips = true}),
                exact({.strips = true, .shuffles = true}));
}
