#include "app/QtEnvironment.h"

#include <QDir>
#include <QFontDatabase>
#include <QGuiApplication>
#include <cstdio>
#include <sys/auxv.h>

namespace fxlens {
namespace {

void setOrUnset(const char* name, const QByteArray& value)
{
    if (value.isNull())
        qunsetenv(name);
    else
        qputenv(name, value);
}

} // namespace

QtEnvironment::QtEnvironment(bool isHeadless)
{
    useBundle();
    if (!isHeadless)
        return;
    replace("QT_QPA_PLATFORM", "offscreen");
    replace("QT_QPA_PLATFORMTHEME", "none");
    qInstallMessageHandler([](QtMsgType, const QMessageLogContext&, const QString& message) {
        if (!message.startsWith("This plugin does not support") && !message.startsWith("QStandardPaths:") &&
            !message.startsWith("Detected locale"))
            std::fprintf(stderr, "%s\n", qPrintable(message));
    });
}

QtEnvironment::~QtEnvironment()
{
    if (m_hasBundle && QCoreApplication::instance())
        QFontDatabase::families(); // fontconfig reads its variables once, when it is first used
    for (; !m_replaced.empty(); m_replaced.pop_back())
        setOrUnset(m_replaced.back().first, m_replaced.back().second);
}

void QtEnvironment::useBundle()
{
    // Qt would find the program through /proc, which a bare root lacks.
    const auto* program = reinterpret_cast<const char*>(getauxval(AT_EXECFN)); // NOLINT(performance-no-int-to-ptr)
    const QDir folder(QFileInfo(QFile::decodeName(program)).canonicalPath());
    m_hasBundle = folder.exists("plugins") && folder.exists("fonts/fonts.conf");
    if (!m_hasBundle)
        return;
    for (const char* name : {"QT_PLUGIN_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_PLATFORMTHEME",
                             "QT_QPA_GENERIC_PLUGINS", "QT_STYLE_OVERRIDE", "FONTCONFIG_SYSROOT"})
        replace(name, {});
    replace("FONTCONFIG_FILE", QFile::encodeName(folder.filePath("fonts/fonts.conf")));
    QCoreApplication::setLibraryPaths({folder.filePath("plugins")});
}

void QtEnvironment::replace(const char* name, const QByteArray& value)
{
    m_replaced.emplace_back(name, qgetenv(name));
    setOrUnset(name, value);
}

} // namespace fxlens
