#include "core/lenses/sharding/flow/Propagation.h"

#include "core/base/Text.h"
#include "core/lenses/sharding/flow/Walk.h"

#include <algorithm>
#include <list>

namespace fxlens::sharding {
namespace {

/// What one plan made of the graphs nested in one outer graph, each at its first call.
struct NestedWalks {
    std::size_t root = 0;
    ShardingPlan plan;
    Symbols symbols;
    std::map<std::size_t, Propagation> byGraph;
};

using KeptWalks = std::shared_ptr<std::list<NestedWalks>>;

const KeptWalks& keptWalks(GraphCache& cache)
{
    return cache.get<KeptWalks>([] { return std::make_shared<std::list<NestedWalks>>(); });
}

/// Walks a graph and those nested in it. It recurses over their nesting, which readers bound.
class Descent
{
public:
    Descent(const Request& request, std::size_t home, GraphCache& cache)
        : m_request(request)
        , m_home(home)
        , m_homeCache(cache)
        , m_caches(*cache.get<std::unique_ptr<Caches>>([] { return std::make_unique<Caches>(); }))
    {
    }

    Propagation walk(std::size_t index, std::span<const Spec> passed = {})
    {
        GraphCache& cache =
            index == m_home ? m_homeCache : m_caches.try_emplace(index, m_request.document.graphs[index]).first->second;
        const auto descend = [this](std::size_t graph, const std::vector<Spec>& inputs) -> const Propagation& {
            std::string key;
            for (const Spec& input : inputs)
                key += concat(join(input.texts, " "), ";", std::to_string(static_cast<int>(input.state)));
            const auto [entry, isNew] = m_walks.try_emplace({graph, key});
            if (isNew)
                entry->second = walk(graph, inputs);
            m_firsts.emplace(graph, &entry->second);
            return entry->second;
        };
        return Walk(m_request, index, cache, descend).run(passed);
    }

    /// Those of the first call of each graph that a walk has come to. No walk may follow.
    [[nodiscard]] std::map<std::size_t, Propagation> takeFirstWalks()
    {
        std::map<std::size_t, Propagation> walks;
        for (const auto& [graph, first] : m_firsts)
            walks.emplace(graph, std::move(*first));
        return walks;
    }

private:
    using Caches = std::map<std::size_t, GraphCache>;

    const Request& m_request;
    std::size_t m_home;
    GraphCache& m_homeCache;
    Caches& m_caches;
    std::map<std::pair<std::size_t, std::string>, Propagation> m_walks;
    std::map<std::size_t, Propagation*> m_firsts;
};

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
    while (request.document.graphs[root].info.parent && !request.plan.mesh.empty())
        root = *request.document.graphs[root].info.parent;
    if (root == index)
        return Descent(request, index, cache).walk(index);

    constexpr std::size_t MostKept = 2; // the plan, and the pinned one
    std::list<NestedWalks>& kept = *keptWalks(cache);
    auto walks = std::ranges::find_if(kept, [&](const NestedWalks& each) {
        return each.root == root && each.plan == request.plan && each.symbols == request.symbols;
    });
    if (walks == kept.end()) {
        Descent descent(request, index, cache);
        descent.walk(root);
        walks = kept.insert(kept.begin(), {root, request.plan, request.symbols, descent.takeFirstWalks()});
        kept.resize(std::min(kept.size(), MostKept));
    }
    const auto found = walks->byGraph.find(index);
    return found != walks->byGraph.end() ? found->second : Descent(request, index, cache).walk(index);
}

void shareNestedWalks(GraphCache& earlier, GraphCache& next)
{
    next.provide(std::make_shared<const KeptWalks>(keptWalks(earlier)));
}

} // namespace fxlens::sharding
