// bench_cycles NODES: times the whole cycles lens on a chain of diamonds, as it is and closed into one ring.
#include "core/graph/GraphBuilder.h"
#include "core/lenses/Lenses.h"
#include "tests/bench/Timing.h"

#include <cstdio>

using namespace fxlens;
using namespace fxlens::bench;

namespace {

Document diamonds(std::size_t count)
{
    GraphBuilder builder;
    for (std::size_t index = 0; index < count; ++index) {
        const NodeId node = builder.addNode("n" + std::to_string(index), Op::CallFunction, "add");
        if (index > 0)
            builder.addInput(node, NodeId(index - (index % 3 == 1 ? 1 : 2)));
        if (index > 0 && index % 3 == 0)
            builder.addInput(node, NodeId(index - 1));
    }
    Document document;
    document.graphs.push_back(builder.finish());
    return document;
}

double medianTime(const Document& document, const Settings& settings)
{
    const auto engine = compute::makeEngine(compute::EngineChoice::Cpu);
    std::vector<double> times;
    for (int round = 0; round < 11; ++round) {
        GraphCache cache(document.graphs[0]);
        times.push_back(millisecondsOf([&] {
            if (findLens("cycles")->run({document, 0, settings, *engine, cache}).findings.size() !=
                settings.dependencies.size())
                std::abort();
        }));
    }
    return quantile(times, 0.5);
}

} // namespace

int main(int argc, char** argv)
{
    const std::size_t count = argc > 1 ? std::stoul(argv[1]) : 1'000'000;
    const Document document = diamonds(count);
    std::printf("{\"acyclic_ms\": %f, \"ring_ms\": %f}\n", medianTime(document, {}),
                medianTime(document, {.dependencies = {{"n0", "n" + std::to_string(count - 1)}}}));
}
