#pragma once

class QMainWindow;
class QMenu;
class QWidget;

/// The window's menus, and the palette that searches them.
namespace fxlens {

class Canvas;
class MainWindow;
class OpenDocument;
class View;
struct LensHost;

/// Fills the menu bar. Each action's object name is its text without `&` and `…`.
void addMenus(MainWindow& window);

/// Adds what can be done with the selection: for the context menu and for the menu bar.
void fillNodeMenu(QMenu& menu, Canvas& canvas, const LensHost& host);

/// Adds the entries that start a comparison, step through it and leave it.
void addCompareActions(QMenu& menu, OpenDocument& document, View& view);

/// Adds an entry for each button, switch and choice on show in a panel, so that the menus and the command palette
/// reach all that the panel does.
void addPanelActions(QMenu& menu, QWidget& panel);

/// Pops up a searchable list of every entry of the window's menus that can be chosen now.
void showCommandPalette(QMainWindow& window);

} // namespace fxlens
