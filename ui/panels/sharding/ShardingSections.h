#pragma once

#include "ui/panels/LensPanels.h"

#include <functional>

class QString;
class QWidget;

/// The sections of the sharding panel, and its menus.
namespace fxlens {

class Edits;
class OpenDocument;
class View;

/// Who holds the selected tensor, or one of the parameters on the selected node.
[[nodiscard]] QWidget* makeHoldingsSection(OpenDocument& document, View& view);

/// The two menus that replace a plan as a whole: presets, and its file and script.
[[nodiscard]] QWidget* makePlanMenus(OpenDocument& document, Edits& edits, View& view,
                                     std::function<void(const QString&)> report);

/// Adds a submenu that places the selected node, and one for each parameter that is a chip on it.
void addPlacementMenus(QMenu& menu, const LensHost& host, const Entry& entry);

} // namespace fxlens
