#pragma once

class QMenu;

namespace fxlens {

class Canvas;
struct LensHost;

/// Adds what can be done with the selection: for the context menu and for the menu bar.
void fillNodeMenu(QMenu& menu, Canvas& canvas, const LensHost& host);

} // namespace fxlens
