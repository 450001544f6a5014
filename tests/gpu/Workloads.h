#pragma once

#include "core/compute/Engine.h"

#include <algorithm>
#include <chrono>

/// Seeded inputs for timing the engines, and the timer.
namespace fxlens::compute::test {

struct EdgeColumns {
    Index nodeCount = 0;
    std::vector<Index> from;
    std::vector<Index> to;

    [[nodiscard]] Edges edges(std::uint64_t key = 0) const { return {nodeCount, from, to, key, from.size()}; }
};

/// Deep and narrow, with skip connections and a few inputs that every layer reads. Eight dependencies at the end
/// of the list each close a cycle through up to 2,000 nodes.
[[nodiscard]] EdgeColumns modelShapedGraph(std::size_t edgeCount);
/// Five edges to a node on average, with both ends drawn evenly. They are listed by user, as lenses list them.
[[nodiscard]] EdgeColumns randomGraph(std::size_t edgeCount);
/// A training step: half the tensors are views, and a quarter of the first half live until the second.
[[nodiscard]] SharedTensors trainingRun(Index tensorCount);
/// A table of sizes for each batch size from 1.
[[nodiscard]] std::vector<std::int64_t> sizeTables(const Tensors& tensors, Index variantCount);

/// The median time of `rounds` calls.
template <typename Work>
[[nodiscard]] double medianMilliseconds(std::size_t rounds, Work work)
{
    std::vector<double> times;
    while (times.size() < rounds) {
        const auto start = std::chrono::steady_clock::now();
        work();
        times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(times.begin(), times.end());
    return times[rounds / 2];
}

} // namespace fxlens::compute::test
