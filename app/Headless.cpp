#include "app/Headless.h"

#include <QGuiApplication>
#include <cstdio>

namespace fxlens {

void runHeadless()
{
    qputenv("QT_QPA_PLATFORM", "offscreen");
    qputenv("QT_QPA_PLATFORMTHEME", "none");
    qInstallMessageHandler([](QtMsgType, const QMessageLogContext&, const QString& message) {
        if (!message.startsWith("This plugin does not support") && !message.startsWith("QStandardPaths:"))
            std::fprintf(stderr, "%s\n", qPrintable(message));
    });
}

std::unique_ptr<QGuiApplication> headlessApplication()
{
    static char name[] = "fxlens";
    static char* arguments[] = {name, nullptr};
    static int count = 1;
    runHeadless();
    return std::make_unique<QGuiApplication>(count, arguments);
}

} // namespace fxlens
