#pragma once

class QMenu;

namespace fxlens {

class Session;

/// Adds a submenu that places the selected node, and one for each parameter that is a chip on it.
void addPlacementMenus(QMenu& menu, Session& session);

} // namespace fxlens
