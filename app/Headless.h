#pragma once

#include <memory>

class QGuiApplication;

namespace fxlens {

/// Makes the Qt application that is created next paint without a display, and without remarks about lacking one.
void runHeadless();

/// Fonts need an application, but no display.
[[nodiscard]] std::unique_ptr<QGuiApplication> headlessApplication();

} // namespace fxlens
