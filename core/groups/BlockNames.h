#pragma once

#include "core/graph/Document.h"
#include "core/groups/GroupTree.h"

namespace fxlens {

/// Gives the blocks of a drawn graph names that say more than `block 3`. Their paths stay, as workspaces hold them.
///
/// A block of a backward pass is named after the forward module whose parameters it uses, `layers.3 backward`. They
/// are followed through what the forward graph saved, if the document has that. Any other block is named after what it
/// computes, `attention + matmul 3`, and in a joint graph it has the number of the forward block that it undoes.
/// Linear in the graph and its forward graph.
[[nodiscard]] GroupTree withBlockNames(GroupTree tree, const Document& document, std::size_t index);

} // namespace fxlens
