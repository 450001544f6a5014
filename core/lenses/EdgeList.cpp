#include "core/lenses/EdgeList.h"

namespace fxlens {
namespace {

struct EdgesKey {
    std::uint64_t key = compute::newEdgesKey();
};

} // namespace

EdgeList::EdgeList(GraphCache& cache)
    : m_nodeCount(static_cast<compute::Index>(cache.graph().nodeCount()))
    , m_key(cache.get<EdgesKey>([] { return EdgesKey(); }).key)
    , m_fixedCount(cache.graph().edgeCount())
{
    const Graph& graph = cache.graph();
    constexpr std::size_t RoomForDependencies = 64;
    m_from.reserve(graph.edgeCount() + RoomForDependencies);
    m_to.reserve(graph.edgeCount() + RoomForDependencies);
    for (const NodeId node : graph.nodes()) {
        for (const NodeId input : graph.inputs(node))
            add({input, node});
    }
}

} // namespace fxlens
