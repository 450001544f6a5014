#pragma once

#include "core/lenses/EdgeList.h"
#include "core/lenses/report/Report.h"

namespace fxlens {

/// Whether some nodes could run as one kernel or partition. They cannot if a path leaves them and comes back.
struct MergeTrial {
    std::vector<NodeId> nodes; ///< In file order.
    /// A shortest such path: each node is needed by the next, and only its two ends are in the set. Empty if none.
    std::vector<NodeId> path;
    /// The other nodes on any such path, in file order. With these the set could be one.
    std::vector<NodeId> between;

    [[nodiscard]] bool isPossible() const { return path.empty(); }
    [[nodiscard]] Finding finding(const Graph& graph) const;
    /// Adds to the marks of the graph's own cycles, whose nodes keep their colours.
    void mark(const Graph& graph, Marks& marks) const;
};

/// `nodes` must be in file order. Linear time.
[[nodiscard]] MergeTrial tryMerge(const Graph& graph, const EdgeList& edges, std::vector<NodeId> nodes);

/// `a → b → c → … → x → y → z`
[[nodiscard]] std::string pathText(const Graph& graph, std::span<const NodeId> path);

} // namespace fxlens
