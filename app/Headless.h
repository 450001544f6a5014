#pragma once

#include <memory>

class QGuiApplication;

namespace fxlens {

/// Fonts need an application, but no display.
[[nodiscard]] std::unique_ptr<QGuiApplication> headlessApplication();

} // namespace fxlens
