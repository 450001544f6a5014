#pragma once

#include "ui/panels/LensPanels.h"

namespace fxlens {

/// Adds a submenu that places the selected node, and one for each parameter that is a chip on it.
void addPlacementMenus(QMenu& menu, const LensHost& host, const Entry& entry);

} // namespace fxlens
