#pragma once

#include "core/layout/view/GraphModel.h"

#include <QString>

namespace fxlens {

/// The nodes that match every word of `query`, in file order.
///
/// A word is looked for in a node's name, target and parameter path, ignoring case. `op:`, `module:`, `dtype:`,
/// `shape:`, `device:` or `file:` before it looks there instead. Between slashes it is a regular expression, and
/// quotes or square brackets keep spaces in it. Throws Error for a bad expression, and Cancelled when stopped.
[[nodiscard]] std::vector<NodeId> findNodes(const GraphModel& model, const QString& query,
                                            const std::stop_token& stop = {});

} // namespace fxlens
