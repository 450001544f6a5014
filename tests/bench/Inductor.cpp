// bench_inductor FILE: the least processor time that the model of Inductor takes on the file's main graph.
#include "core/torch/inductor/Inductor.h"
#include "core/io/Open.h"

#include <algorithm>
#include <cstdio>
#include <ctime>

using namespace fxlens;

int main(int argc, char** argv)
{
    const Document document = openFiles({argv + 1, argv + argc});
    const Graph& graph = document.graphs[document.mainGraph()];
    const Operators operators(graph);
    std::size_t kernels = 0;
    double best = 1e9;
    for (int round = 0; round < 15; ++round) {
        const std::clock_t start = std::clock();
        kernels = inductor::predict(graph, operators, {}).kernels.size();
        best = std::min(best, 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    }
    std::printf("%zu nodes, %zu kernels: %.1f ms\n", graph.nodeCount(), kernels, best);
}
