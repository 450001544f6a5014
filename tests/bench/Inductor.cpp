// bench_inductor FILE: times the model of Inductor on the file's main graph.
#include "Inductor.h"
#include "Open.h"
#include "Timing.h"

#include <cstdio>

using namespace fxlens;
using namespace fxlens::bench;

int main(int argc, char** argv)
{
    const Document document = openFiles({argv + 1, argv + argc});
    const Graph& graph = document.graphs[document.mainGraph()];
    const Operators operators(graph);
    std::size_t kernels = 0;
    std::vector<double> times(21);
    for (double& time : times)
        time = millisecondsOf([&] { kernels = inductor::predict(graph, operators, {}).kernels.size(); });
    std::printf("%zu nodes, %zu kernels: best %.1f ms, median %.1f ms\n", graph.nodeCount(), kernels,
                quantile(times, 0), quantile(times, 0.5));
}
