#pragma once

#include "core/graph/Document.h"
#include "core/torch/versions/VersionTable.h"

namespace fxlens {

/// One distinct target of a graph, and what the version table says about it.
struct OperatorUse {
    std::string target;        ///< As the file spells it.
    VersionSet versions = 0;   ///< The measured versions that have it. Empty if the table does not know it.
    std::vector<NodeId> nodes; ///< In file order.
};

/// The operators that a graph needs from torch or from a library. Python's own, such as `operator.getitem`,
/// and TorchScript's `prim::` are left out.
struct OperatorUses {
    std::vector<OperatorUse> operators; ///< In order of first use.
    bool complete = true;               ///< The table knows them all, and no `call_module` hides others.
    /// The oldest measured version with all the operators that the table knows. Null if none has them all, if the
    /// table knows none of them, or if one is an ATen operator that it does not know.
    const Version* oldestTorch = nullptr;
};

/// Linear time. Each distinct target is looked up once.
[[nodiscard]] OperatorUses findOperatorUses(const Document& document, std::size_t graphIndex);

} // namespace fxlens
