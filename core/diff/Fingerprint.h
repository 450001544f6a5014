#pragma once

#include "core/graph/Graph.h"

#include <array>

namespace fxlens {

/// Finds nodes again in a changed graph without the old one at hand.
///
/// A node's fingerprint is a line of hashes: of the node itself, and of what lies 1, 3 and any number of steps above
/// and below it. It has them twice, with and without sizes and source. Names count only where they are more than a
/// numbering. Workspaces hold these lines, so the hashes are part of their format.
class Fingerprints
{
public:
    struct Found {
        NodeId node;             ///< Invalid if it is gone, or if the hashes speak for several nodes.
        std::size_t support = 0; ///< How many of them it has.
    };

    /// Linear. The graph must outlive it.
    explicit Fingerprints(const Graph& graph);

    /// These two are linear in the graph, however many nodes they are asked for.
    [[nodiscard]] std::vector<std::string> of(std::span<const NodeId> nodes) const;
    [[nodiscard]] std::vector<Found> find(std::span<const std::string> fingerprints) const;

    [[nodiscard]] std::string ofGraph() const;
    /// Of two graphs' fingerprints: 1 for the same graph, and otherwise about the share of nodes that are alike.
    [[nodiscard]] static double likeness(std::string_view a, std::string_view b);

    /// Equal for nodes, of any graphs, with the same operator; or with that and the same constants but for sizes.
    [[nodiscard]] std::uint64_t operatorOf(NodeId node) const;
    [[nodiscard]] std::uint64_t callOf(NodeId node) const { return m_calls[node]; }

private:
    const Graph& m_graph;
    Column<NodeId, std::uint64_t> m_calls;
    std::array<Column<NodeId, std::uint64_t>, 2> m_own; ///< With sizes and source, and without.
};

} // namespace fxlens
