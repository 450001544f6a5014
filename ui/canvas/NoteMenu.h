#pragma once

#include "core/settings/Settings.h"

class QMenu;

namespace fxlens {

class Canvas;

// Each action works on whatever is selected when it is triggered, and is enabled only while something suitable is.

/// Add Note, a note on one of the selected node's edges, and Highlight.
void addAnnotateActions(QMenu& menu, Canvas& canvas);
/// Edit, Put Back and Delete.
void addSelectedNoteActions(QMenu& menu, Canvas& canvas);

void addEdgeNoteAction(QMenu& menu, Canvas& canvas, Edge edge);

} // namespace fxlens
