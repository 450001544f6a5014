#pragma once

#include "core/graph/Graph.h"

/// Edits of the nodes that are tried as one kernel, which the cycles panel and the context menu share. Each is one
/// step that can be undone.
namespace fxlens {

class Session;

/// Whether there are any, and all are in the set.
[[nodiscard]] bool areMerged(const Session& session, const std::vector<NodeId>& nodes);
/// Also switches to the cycles lens. If the set belongs to another graph, it starts a new one.
void addToMerge(Session& session, const std::vector<NodeId>& nodes);
void removeFromMerge(Session& session, const std::vector<std::string>& names);
/// Removes the nodes if all are in the set, and adds them otherwise.
void toggleMerge(Session& session, const std::vector<NodeId>& nodes);

} // namespace fxlens
