#pragma once

#include "core/layout/engine/layered/Blocks.h"

namespace fxlens::layered {

/// The trees that hang from the rest of the graph: parameters, side chains and dead ends. They fit in anywhere, and
/// without them the chains of the core are longer and move more freely.
struct Twigs {
    Column<VertexId, bool> isTwig;
    Column<VertexId, HopId> stem; ///< For a twig, the hop that leads toward the core.
};

/// Peels off leaves until none is left. Of a graph that is one tree, a single vertex remains as the core. O(V + E).
[[nodiscard]] Twigs findTwigs(const Layering& layering);

/// Orders `all` blocks: the core as given, and each twig beside the block that it hangs from. O(V + E), iterative.
[[nodiscard]] BlockOrder addTwigs(const Layering& layering, const Twigs& twigs, const Blocks& core,
                                  const BlockOrder& coreOrder, const Blocks& all);

} // namespace fxlens::layered
