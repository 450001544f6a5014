#pragma once

#include "core/compute/Engine.h"
#include "core/groups/GraphCache.h"
#include "core/settings/Settings.h"

namespace fxlens {

/// Edges in the flat form that the compute engines take.
class EdgeList
{
public:
    /// Starts with the graph's data edges, by user. An engine may keep those between lists.
    explicit EdgeList(GraphCache& cache);

    void add(Edge edge)
    {
        m_from.push_back(edge.from.index);
        m_to.push_back(edge.to.index);
    }

    [[nodiscard]] std::size_t size() const { return m_from.size(); }
    [[nodiscard]] Edge operator[](std::size_t index) const { return {NodeId(m_from[index]), NodeId(m_to[index])}; }
    [[nodiscard]] compute::Edges flat() const { return {m_nodeCount, m_from, m_to, m_key, m_fixedCount}; }

private:
    compute::Index m_nodeCount;
    std::uint64_t m_key;
    std::size_t m_fixedCount;
    std::vector<compute::Index> m_from;
    std::vector<compute::Index> m_to;
};

} // namespace fxlens
