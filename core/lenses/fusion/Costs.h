#pragma once

#include "core/lenses/fusion/Plan.h"
#include "core/torch/jit/NodeFacts.h"

namespace fxlens::fusion {

/// What nodes cost when they run on their own, as the memory lens sees it with the settings' symbols.
class Costs
{
public:
    explicit Costs(const LensInput& input);

    /// False for a view, for plumbing, and for whatever else needs no kernel.
    [[nodiscard]] bool launches(NodeId node) const { return m_launches[node]; }
    /// The kernel that runs the node alone.
    [[nodiscard]] Kernel kernelOf(NodeId node) const;
    /// The bytes of a tensor's distinct elements. `value` is one of the graph's, or null. Nullopt if unknown.
    [[nodiscard]] std::optional<double> bytesOf(const Value* value) const;
    /// Those of running every node on its own.
    [[nodiscard]] Totals unfusedTotals() const;

private:
    const Graph& m_graph;
    Column<NodeId, bool> m_launches;
    Column<NodeId, std::optional<double>> m_nodeBytes;
    std::vector<std::optional<double>> m_valueBytes;
};

} // namespace fxlens::fusion
