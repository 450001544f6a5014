#pragma once

#include "core/lenses/Lenses.h"
#include "core/lenses/cycles/MergeTrial.h"

namespace fxlens {

/// A strongly connected component that holds a cycle.
struct CyclicComponent {
    std::vector<NodeId> nodes; ///< In file order.
    /// The shortest cycle through the edge to cut. Each node is needed by the next, and that edge runs from the last
    /// to the first.
    std::vector<NodeId> cycle;
    bool cutIsDependency = false;

    [[nodiscard]] Edge cut() const { return {cycle.back(), cycle.front()}; }
};

struct CyclesResult final : LensResult {
    std::vector<CyclicComponent> components; ///< By their first nodes.
    std::optional<MergeTrial> merge;         ///< Of `Settings::merge`, if that applies to the graph.

    void writeJson(const Graph& graph, Json& object) const override;
};

/// Finds every cyclic component over data edges and extra dependencies, and tries the nodes of `Settings::merge` as
/// one. Linear time.
[[nodiscard]] Report runCyclesLens(const LensInput& input);
[[nodiscard]] Lens cyclesRow();

} // namespace fxlens
