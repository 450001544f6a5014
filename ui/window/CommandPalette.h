#pragma once

class QMainWindow;

namespace fxlens {

/// Pops up a searchable list of every entry of the window's menus that can be chosen now.
void showCommandPalette(QMainWindow& window);

} // namespace fxlens
