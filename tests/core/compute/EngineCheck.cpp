#include "tests/core/compute/EngineCheck.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

namespace fxlens::compute::test {
namespace {

constexpr Index StepCount = 40;

struct TestGraph {
    Index nodeCount = 0;
    std::vector<Index> from;
    std::vector<Index> to;

    void add(Index source, Index user)
    {
        from.push_back(source);
        to.push_back(user);
    }
    [[nodiscard]] Edges edges() const { return {nodeCount, from, to}; }
};

/// From acyclic, through a few short edges that point back, to wholly random. Some have no nodes or no edges.
TestGraph randomGraph(std::mt19937& random)
{
    TestGraph graph{.nodeCount = static_cast<Index>(random() % 60)};
    const std::size_t edgeCount = graph.nodeCount == 0 ? 0 : random() % (3 * graph.nodeCount);
    const std::size_t reach = 1 + random() % (random() % 2 == 0 ? 4 : 60);
    const std::size_t backwardPercent = std::array{0, 3, 15, 50}[random() % 4];
    for (std::size_t edge = 0; edge < edgeCount; ++edge) {
        const auto low = static_cast<Index>(random() % graph.nodeCount);
        const auto high = static_cast<Index>(std::min<std::size_t>(low + random() % (reach + 1), graph.nodeCount - 1));
        if (random() % 100 < backwardPercent)
            graph.add(high, low);
        else if (low != high)
            graph.add(low, high);
    }
    return graph;
}

/// By the transitive closure: two nodes share a cyclic component if each reaches the other.
Components referenceComponents(const TestGraph& graph)
{
    const Index count = graph.nodeCount;
    std::vector reaches(count, std::vector<char>(count, 0));
    for (std::size_t edge = 0; edge < graph.from.size(); ++edge)
        reaches[graph.from[edge]][graph.to[edge]] = 1;
    for (Index via = 0; via < count; ++via) {
        for (Index a = 0; a < count; ++a) {
            for (Index b = 0; reaches[a][via] && b < count; ++b)
                reaches[a][b] |= reaches[via][b];
        }
    }
    Components components;
    for (Index first = 0; first < count; ++first) {
        std::vector<Index> members;
        for (Index other = 0; other < count; ++other) {
            if (reaches[first][other] && reaches[other][first])
                members.push_back(other);
        }
        if (!members.empty() && members.front() == first)
            components.push_back(members);
    }
    return components;
}

DeviceUse referenceDeviceUse(const TestGraph& graph, const std::vector<Index>& devices, Index deviceCount)
{
    DeviceUse use;
    for (Index device = 0; device < deviceCount; ++device)
        use.nodeCounts.push_back(static_cast<Index>(std::count(devices.begin(), devices.end(), device)));
    for (Index edge = 0; edge < graph.from.size(); ++edge) {
        const auto [low, high] = std::minmax(devices[graph.from[edge]], devices[graph.to[edge]]);
        if (low < high && high < deviceCount)
            use.crossingEdges.push_back(edge);
    }
    return use;
}

std::string compareDeviceUse(Engine& engine, const TestGraph& graph, std::mt19937& random)
{
    const auto deviceCount = static_cast<Index>(random() % 4);
    std::vector<Index> devices(graph.nodeCount);
    for (Index& device : devices) {
        device = static_cast<Index>(random() % (deviceCount + 1));
        device = device == deviceCount ? UnknownDevice : device;
    }
    const bool equal =
        engine.deviceUse(graph.edges(), devices, deviceCount) == referenceDeviceUse(graph, devices, deviceCount);
    return equal ? "" : "device use differs";
}

/// Views of views, tensors that are born out of order, and sizes of zero, which make ties.
Tensors randomTensors(std::mt19937& random)
{
    const auto below = [&](std::size_t limit) { return static_cast<Index>(random() % limit); };
    Tensors tensors{.sizeCount = 1 + below(5), .groupCount = 1 + below(4)};
    const Index viewPercent = below(100);
    const Index reach = 1 + below(StepCount);
    for (Index tensor = 0, count = below(80); tensor < count; ++tensor) {
        tensors.bases.push_back(below(100) < viewPercent ? below(tensor + 1) : tensor);
        tensors.births.push_back(below(StepCount));
        tensors.lastUses.push_back(std::min(tensors.births.back() + below(reach), StepCount - 1));
        tensors.sizes.push_back(below(tensors.sizeCount));
        tensors.groups.push_back(below(tensors.groupCount));
    }
    return tensors;
}

Lifetimes referenceLifetimes(const Tensors& tensors)
{
    Lifetimes lifetimes;
    for (Index owner : tensors.bases) {
        while (tensors.bases[owner] != owner)
            owner = tensors.bases[owner];
        lifetimes.owners.push_back(owner);
    }
    for (const Index owner : lifetimes.owners) {
        Index end = 0;
        for (std::size_t other = 0; other < tensors.bases.size(); ++other)
            end = std::max(end, lifetimes.owners[other] == owner ? tensors.lastUses[other] : 0);
        lifetimes.ends.push_back(end);
    }
    return lifetimes;
}

/// Adds up every storage at every step.
Peaks referencePeaks(const Tensors& tensors, const Lifetimes& lifetimes, std::span<const std::int64_t> sizes)
{
    Peaks peaks;
    for (; !sizes.empty(); sizes = sizes.subspan(tensors.sizeCount)) {
        std::vector byStep(StepCount, std::vector<std::int64_t>(tensors.groupCount, 0));
        std::vector<std::int64_t> totals(StepCount, 0);
        for (Index tensor = 0; tensor < tensors.bases.size(); ++tensor) {
            for (Index step = tensors.births[tensor]; tensors.bases[tensor] == tensor && step <= lifetimes.ends[tensor];
                 ++step) {
                byStep[step][tensors.groups[tensor]] += sizes[tensors.sizes[tensor]];
                totals[step] += sizes[tensors.sizes[tensor]];
            }
        }
        const auto step = static_cast<Index>(std::max_element(totals.begin(), totals.end()) - totals.begin());
        peaks.bytes.push_back(totals[step]);
        peaks.steps.push_back(step);
        peaks.groupBytes.insert(peaks.groupBytes.end(), byStep[step].begin(), byStep[step].end());
    }
    return peaks;
}

std::string compareMemory(Engine& engine, std::mt19937& random)
{
    const auto tensors = std::make_shared<const Tensors>(randomTensors(random));
    const Lifetimes lifetimes = referenceLifetimes(*tensors);
    for (int batch = 0; batch < 2; ++batch) { // the second finds the tensors resident
        const auto variantCount = static_cast<Index>(random() % 6);
        std::vector<std::int64_t> sizes(std::size_t{variantCount} * tensors->sizeCount);
        for (std::int64_t& size : sizes)
            size = static_cast<std::int64_t>(random() % 4) << (batch * 50);
        if (engine.peaks(tensors, sizes, variantCount) != referencePeaks(*tensors, lifetimes, sizes))
            return "peaks differ";
    }
    return engine.lifetimes(tensors) == lifetimes ? "" : "lifetimes differ";
}

/// Adds edges to a list that the engine may keep, and takes them away again.
std::string compareEdits(Engine& engine, TestGraph graph, std::mt19937& random)
{
    const std::uint64_t key = newEdgesKey();
    const std::size_t fixedCount = graph.from.size();
    for (const std::size_t added : {0, 2, 1, 400, 0}) {
        graph.from.resize(fixedCount);
        graph.to.resize(fixedCount);
        for (std::size_t edge = 0; graph.nodeCount > 0 && edge < added; ++edge)
            graph.add(static_cast<Index>(random() % graph.nodeCount), static_cast<Index>(random() % graph.nodeCount));
        if (engine.cyclicComponents({graph.nodeCount, graph.from, graph.to, key, fixedCount}) !=
            referenceComponents(graph))
            return "cyclic components differ after an edit";
    }
    return {};
}

/// Puts small graphs far apart along a chain that only leads from each to the next, with the edges in order of
/// their users or shuffled. The whole has many more edges than the reference could take.
std::string compareSpreadOut(Engine& engine, std::mt19937& random)
{
    std::vector<std::pair<Index, Index>> byUser;
    Components expected;
    TestGraph whole;
    for (int part = 0; part < 4; ++part) {
        for (const auto end = static_cast<Index>(whole.nodeCount + random() % 1500); whole.nodeCount < end;
             ++whole.nodeCount)
            byUser.emplace_back(whole.nodeCount + 1, whole.nodeCount);
        const TestGraph small = randomGraph(random);
        for (std::size_t edge = 0; edge < small.from.size(); ++edge)
            byUser.emplace_back(whole.nodeCount + small.to[edge], whole.nodeCount + small.from[edge]);
        for (std::vector<Index>& component : referenceComponents(small)) {
            for (Index& node : component)
                node += whole.nodeCount;
            expected.push_back(component);
        }
        whole.nodeCount += small.nodeCount + 1;
    }
    std::sort(byUser.begin(), byUser.end());
    if (random() % 2 == 0)
        std::shuffle(byUser.begin(), byUser.end(), random);
    for (const auto& [user, source] : byUser)
        whole.add(source, user);
    return engine.cyclicComponents(whole.edges()) == expected ? "" : "cyclic components of a long graph differ";
}

/// One storage under a chain of views as long as the graph.
std::string checkDeepViews(Engine& engine, Index count)
{
    Tensors chain{
        .sizeCount = 1, .groupCount = 1, .sizes = std::vector<Index>(count), .groups = std::vector<Index>(count)};
    for (Index tensor = 0; tensor < count; ++tensor) {
        chain.bases.push_back(tensor == 0 ? 0 : tensor - 1);
        chain.births.push_back(tensor);
        chain.lastUses.push_back(tensor + 1);
    }
    const Lifetimes expected{std::vector<Index>(count, 0), std::vector<Index>(count, count)};
    return engine.lifetimes(std::make_shared<const Tensors>(std::move(chain))) == expected
               ? ""
               : "a long chain of views is not one storage";
}

} // namespace

std::string compareWithReference(Engine& engine, unsigned rounds)
{
    for (unsigned seed = 0; seed < rounds; ++seed) {
        std::mt19937 random(seed);
        const TestGraph graph = randomGraph(random);
        std::string difference = compareDeviceUse(engine, graph, random);
        if (engine.cyclicComponents(graph.edges()) != referenceComponents(graph))
            difference = "cyclic components differ";
        difference += compareMemory(engine, random);
        if (seed % 8 == 0)
            difference += compareEdits(engine, graph, random) + compareSpreadOut(engine, random);
        if (!difference.empty())
            return difference + " for seed " + std::to_string(seed);
    }
    return {};
}

std::string checkDeepGraph(Engine& engine, Index nodeCount)
{
    TestGraph chain{.nodeCount = nodeCount};
    for (Index node = 1; node < nodeCount; ++node)
        chain.add(node - 1, node);
    if (!engine.cyclicComponents(chain.edges()).empty())
        return "a chain has a cycle";

    chain.add(nodeCount - 2, 1);
    std::vector<Index> inner(nodeCount - 2);
    std::iota(inner.begin(), inner.end(), 1);
    if (engine.cyclicComponents(chain.edges()) != Components{inner})
        return "a long ring is not one component";
    std::mt19937 random(3);
    return compareDeviceUse(engine, chain, random) + checkDeepViews(engine, nodeCount);
}

} // namespace fxlens::compute::test
