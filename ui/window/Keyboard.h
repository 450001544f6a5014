#pragma once

class QWidget;

namespace fxlens {

/// An empty widget to hold a window's contents. Tab goes through them as they are laid out, whenever each was made, and
/// Escape leads to `home`.
[[nodiscard]] QWidget* makeFocusScope(QWidget& home);

/// In the window and its dialogs, what Tab reaches shows it, Enter presses the button that has the focus, and the wheel
/// scrolls a panel without changing the fields that pass under the pointer.
void watchControls(QWidget& window);

} // namespace fxlens
