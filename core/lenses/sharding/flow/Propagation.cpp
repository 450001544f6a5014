#include "core/lenses/sharding/flow/Propagation.h"

#include "core/base/Text.h"
#include "core/lenses/sharding/flow/Walk.h"

#include <algorithm>

namespace fxlens::sharding {
namespace {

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
            if (graph == m_home && !m_homeWalk)
                m_homeWalk = &entry->second;
            return entry->second;
        };
        return Walk(m_request, index, cache, descend).run(passed);
    }

    /// That of the home graph's first call. Null if no walk has come to it.
    [[nodiscard]] Propagation* homeWalk() const { return m_homeWalk; }

private:
    using Caches = std::map<std::size_t, GraphCache>;

    const Request& m_request;
    std::size_t m_home;
    GraphCache& m_homeCache;
    Caches& m_caches;
    std::map<std::pair<std::size_t, std::string>, Propagation> m_walks;
    Propagation* m_homeWalk = nullptr;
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
    Descent descent(request, index, cache);
    std::size_t root = index;
    while (request.document.graphs[root].info.parent && !request.plan.mesh.empty())
        root = *request.document.graphs[root].info.parent;
    Propagation result = descent.walk(root);
    if (root == index)
        return result;
    return descent.homeWalk() ? std::move(*descent.homeWalk()) : descent.walk(index);
}

} // namespace fxlens::sharding
