#pragma once

class QMenu;
class QWidget;

namespace fxlens {

/// Adds an entry for each button, switch and choice on show in a panel, so that the menus and the command palette
/// reach all that the panel does.
void addPanelActions(QMenu& menu, QWidget& panel);

} // namespace fxlens
