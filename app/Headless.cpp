#include "app/Headless.h"

#include "app/QtEnvironment.h"

#include <QGuiApplication>

namespace fxlens {

std::unique_ptr<QGuiApplication> headlessApplication()
{
    const QtEnvironment environment(true);
    return std::make_unique<QGuiApplication>(QtEnvironment::argumentCount(), QtEnvironment::arguments());
}

} // namespace fxlens
