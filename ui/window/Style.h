#pragma once

#include "ui/scene/Theme.h"

class QWidget;

namespace fxlens {

/// Whether the desktop's own colours are dark.
[[nodiscard]] bool desktopIsDark();

/// Gives the application the theme's palette and font, and `window` its style sheet.
void applyStyle(QWidget& window, const Theme& theme);

} // namespace fxlens
