#pragma once

#include "core/groups/GraphCache.h"

namespace fxlens::sharding {

/// One call of a module's `forward`, with the tensors at its edges.
struct ModuleCall {
    std::string path;
    std::uint32_t number = 1; ///< Counts the calls of this module.
    bool isBackward = false;  ///< It is the module's part of the backward pass.
    bool isLoose = false;     ///< The path was recovered: see NameIndex.

    NodeId input;                ///< The first tensor from outside that depends on the model's data. May be invalid.
    std::vector<NodeId> readers; ///< The nodes of the call that take `input`, in file order.
    NodeId output;               ///< The last of its nodes whose result leaves it.
};

/// The calls of the modules that the file names or the groups recover, each before those inside it. A layer that only
/// its weight's name tells of is the one node that applies the weight. Linear in edges times the depth of modules.
[[nodiscard]] const std::vector<ModuleCall>& moduleCallsOf(GraphCache& cache);

} // namespace fxlens::sharding
