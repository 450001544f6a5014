#pragma once

#include "ui/panels/LensPanels.h"

/// The edits that the cycles panel and the context menu share. Each is one step that can be undone.
namespace fxlens {

void addDependency(OpenDocument& document, Edits& edits, NodeId node, NodeId needed);

/// To the nodes tried as one kernel. Also switches to the cycles lens. If the set belongs to another graph, it starts a
/// new one.
void addToMerge(OpenDocument& document, Edits& edits, View& view, const std::vector<NodeId>& nodes);
void removeFromMerge(Edits& edits, const std::vector<std::string>& names);

void addCyclesEntries(QMenu& menu, const LensHost& host, const Entry& entry);

} // namespace fxlens
