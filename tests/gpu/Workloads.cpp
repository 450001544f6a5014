#include "tests/gpu/Workloads.h"

#include <random>

namespace fxlens::compute::test {

EdgeColumns modelShapedGraph(std::size_t edgeCount)
{
    constexpr std::size_t CycleCount = 8;
    constexpr Index SharedInputs = 4;
    std::mt19937 random(1);
    const auto below = [&](std::size_t limit) { return static_cast<Index>(random() % limit); };
    EdgeColumns graph;
    const auto add = [&](Index from, Index to) {
        graph.from.push_back(from);
        graph.to.push_back(to);
    };
    for (graph.nodeCount = SharedInputs; graph.from.size() + CycleCount < edgeCount; ++graph.nodeCount) {
        const Index node = graph.nodeCount;
        add(node - 1, node);
        if (const Index draw = below(100); draw < 40)
            add(node - 2 - below(std::min<Index>(node - 1, 64)), node);
        else if (draw < 44)
            add(below(SharedInputs), node);
    }
    for (std::size_t cycle = 0; cycle < CycleCount; ++cycle) {
        const Index length = 1 + below(std::min<Index>(graph.nodeCount / 40, 2000));
        const Index first = below(graph.nodeCount - length);
        add(first + length, first);
    }
    return graph;
}

EdgeColumns randomGraph(std::size_t edgeCount)
{
    std::mt19937 random(2);
    EdgeColumns graph{.nodeCount = static_cast<Index>(edgeCount / 5)};
    std::vector<Index> degrees(graph.nodeCount, 0);
    for (std::size_t edge = 0; edge < edgeCount; ++edge) {
        graph.from.push_back(static_cast<Index>(random() % graph.nodeCount));
        ++degrees[random() % graph.nodeCount];
    }
    for (Index node = 0; node < graph.nodeCount; ++node)
        graph.to.insert(graph.to.end(), degrees[node], node);
    return graph;
}

SharedTensors trainingRun(Index tensorCount)
{
    std::mt19937 random(3);
    const auto below = [&](std::size_t limit) { return static_cast<Index>(random() % limit); };
    Tensors tensors{.sizeCount = 64, .groupCount = 5};
    for (Index tensor = 0; tensor < tensorCount; ++tensor) {
        const bool saved = tensor < tensorCount / 2 && below(4) == 0;
        tensors.bases.push_back(tensor > 0 && below(2) == 0 ? tensor - 1 : tensor);
        tensors.births.push_back(tensor);
        tensors.lastUses.push_back(saved ? tensorCount - 1 - tensor : std::min(tensor + 1 + below(4), tensorCount - 1));
        tensors.sizes.push_back(below(tensors.sizeCount));
        tensors.groups.push_back(tensor >= tensorCount / 2 ? 4 : saved ? 3 : 2);
    }
    return std::make_shared<const Tensors>(std::move(tensors));
}

std::vector<std::int64_t> sizeTables(const Tensors& tensors, Index variantCount)
{
    std::vector<std::int64_t> sizes;
    for (std::int64_t batch = 1; batch <= variantCount; ++batch) {
        for (std::int64_t size = 0; size < tensors.sizeCount; ++size)
            sizes.push_back((size + 1) * 4096 * (size % 4 == 0 ? 16 : batch));
    }
    return sizes;
}

} // namespace fxlens::compute::test
