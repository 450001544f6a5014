#include "app/Headless.h"

#include "app/QtEnvironment.h"

#include <QGuiApplication>

namespace fxlens {

std::unique_ptr<QGuiApplication> headlessApplication()
{
    static char name[] = "fxlens";
    static char* arguments[] = {name, nullptr};
    static int count = 1;
    const QtEnvironment environment(true);
    return std::make_unique<QGuiApplication>(count, arguments);
}

} // namespace fxlens
