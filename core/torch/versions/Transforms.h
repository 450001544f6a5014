#pragma once

#include "core/graph/Document.h"

namespace fxlens {

/// One stack of functorch transforms, such as `vmap/grad`. The invalid id is the empty stack.
using NestingId = Id<struct NestingTag>;

/// The functorch transforms that each call of a graph runs under.
///
/// Dynamo records a transform as one call that pushes it and one that pops it, so the order of the file decides.
/// Those two calls are outside their own transform. A nested graph starts under the transforms around its first use.
class Transforms
{
public:
    /// Transforms deeper than this are named together, as `…`.
    static constexpr std::size_t NamedDepth = 16;

    /// Linear in the nodes of the graph and of the graphs around it.
    Transforms(const Document& document, std::size_t graphIndex);

    /// The calls under a transform, in file order. Equal stacks have equal ids.
    [[nodiscard]] std::span<const std::pair<NodeId, NestingId>> nodes() const { return m_nodes; }
    /// Outermost first: `vmap/grad`.
    [[nodiscard]] const std::string& name(NestingId nesting) const { return m_names[nesting]; }

private:
    class Walk;

    Column<NestingId, std::string> m_names;
    std::vector<std::pair<NodeId, NestingId>> m_nodes;
};

} // namespace fxlens
