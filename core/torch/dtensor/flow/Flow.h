#pragma once

#include "core/graph/Document.h"
#include "core/groups/GraphCache.h"

namespace fxlens::sharding {

/// One result of one node.
struct Use {
    NodeId node;
    std::uint32_t output = 0;
    friend auto operator<=>(const Use&, const Use&) = default;
};

/// How values flow through one graph: all that propagation needs and no plan changes.
struct Flow {
    enum class Role : std::uint8_t {
        Input,
        Graph, ///< An attribute that stands for a nested graph.
        Call,
        Item,     ///< `getitem` with a number, which may pick from a tuple or index a tensor.
        Nested,   ///< A call that is given a nested graph.
        Passes,   ///< It hands the values of an inlined graph on.
        Explicit, ///< A collective, or the wait for one. It works on a rank's own tensors.
        Redistribute,
        FromLocal,
        ToLocal,
        FullTensor,
        Output,
    };

    std::vector<NodeId> order; ///< Producers before their users, except around cycles. That of the file if it can be.
    Column<NodeId, Role> roles;
    Rows<NodeId, Use> operands; ///< The nodes among the arguments, in their order and with repeats.
    /// Printed FX describes the elements of a tuple only where it picks them. One that it never picks is invalid.
    Rows<NodeId, ValueId> results;
    /// Equal for calls that differ only in which nodes they take.
    Column<NodeId, std::uint32_t> signatures;
    bool handlesShards = false; ///< It works on ranks' own tensors, which have no placements.

    /// Invalid if the file does not describe it.
    [[nodiscard]] ValueId valueOf(Use use) const
    {
        return use.output < results[use.node].size() ? results[use.node][use.output] : ValueId();
    }
};

/// That of graph `index`, which is the cache's. Linear time, on first use.
[[nodiscard]] const std::shared_ptr<const Flow>& flowOf(const Document& document, std::size_t index, GraphCache& cache);

} // namespace fxlens::sharding
