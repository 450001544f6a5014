#include "core/torch/dtensor/flow/Propagation.h"

#include "core/graph/Nested.h"
#include "core/torch/dtensor/flow/Walk.h"

#include <algorithm>
#include <list>

namespace fxlens::sharding {
namespace {

/// What one plan gives to the graphs nested in one outer graph, each at its first call.
struct NestedWalks {
    std::size_t root = 0;
    ShardingPlan plan;
    Symbols symbols;
    std::map<std::size_t, std::vector<Spec>> byGraph;
};

using KeptWalks = std::shared_ptr<std::list<NestedWalks>>;

const KeptWalks& keptWalks(GraphCache& cache)
{
    return cache.get<KeptWalks>([] { return std::make_shared<std::list<NestedWalks>>(); });
}

NestedWalks walkOuterGraph(const Request& request, std::size_t root)
{
    const Graph& graph = request.document.graphs[root];
    GraphCache cache(graph);
    const Propagation outer = Walk(request, root, cache).run({});
    NestedWalks walks{root, request.plan, request.symbols};
    for (const Inlining::Region& region : graph.info.inlining->regions) {
        std::vector<Spec> inputs;
        for (const Argument each : region.operands)
            inputs.push_back(
                outer.specs[each.node().valid() ? outer.specOf({each.node(), each.output()}) : Spec::NoTensorId]);
        walks.byGraph.try_emplace(root + region.offset, std::move(inputs));
    }
    return walks;
}

} // namespace

bool Propagation::knowsMesh() const
{
    return !mesh.empty() && std::ranges::count(mesh, 0, &MeshDimension::size) == 0;
}

SpecId Propagation::specOf(Use use) const
{
    if (use.output == 0)
        return placed[use.node];
    const std::uint32_t tuple = tupleOf[use.node];
    return tuple != NoTuple && use.output < tuples[tuple].size() ? tuples[tuple][use.output] : Spec::UnknownId;
}

Propagation propagate(const Request& request, std::size_t index, GraphCache& cache)
{
    std::size_t root = index;
    while (request.document.graphs[root].info.isInlined && !request.plan.mesh.empty())
        root = *request.document.graphs[root].info.parent;
    if (root == index || !request.document.graphs[root].info.inlining)
        return Walk(request, index, cache).run({});

    constexpr std::size_t MostKept = 2; // the plan, and the pinned one
    std::list<NestedWalks>& kept = *keptWalks(cache);
    auto walks = std::ranges::find_if(kept, [&](const NestedWalks& each) {
        return each.root == root && each.plan == request.plan && each.symbols == request.symbols;
    });
    if (walks == kept.end()) {
        walks = kept.insert(kept.begin(), walkOuterGraph(request, root));
        kept.resize(std::min(kept.size(), MostKept));
    }
    return Walk(request, index, cache).run(walks->byGraph[index]);
}

void shareNestedWalks(GraphCache& earlier, GraphCache& next)
{
    next.provide(std::make_shared<const KeptWalks>(keptWalks(earlier)));
}

} // namespace fxlens::sharding
