#include "app/QtEnvironment.h"

#include <QDir>
#include <QFontDatabase>
#include <QGuiApplication>
#include <QStandardPaths>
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
    QCoreApplication::setApplicationName("fxlens");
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

int& QtEnvironment::argumentCount()
{
    static int count = 1;
    return count;
}

char** QtEnvironment::arguments()
{
    // Not /proc/self/exe, which a bare root lacks.
    const auto* started = reinterpret_cast<const char*>(getauxval(AT_EXECFN)); // NOLINT(performance-no-int-to-ptr)
    static QByteArray program = QFile::encodeName(QFileInfo(QFile::decodeName(started)).canonicalFilePath());
    static char* words[] = {program.data(), nullptr};
    return words;
}

void QtEnvironment::useBundle()
{
    const QDir folder = QFileInfo(QFile::decodeName(arguments()[0])).dir();
    m_hasBundle = folder.exists("plugins") && folder.exists("fonts/fonts.conf");
    if (!m_hasBundle)
        return;
    for (const char* name : {"QT_PLUGIN_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_PLATFORMTHEME",
                             "QT_QPA_GENERIC_PLUGINS", "QT_STYLE_OVERRIDE", "FONTCONFIG_SYSROOT"})
        replace(name, {});
    replace("FONTCONFIG_FILE", QFile::encodeName(folder.filePath("fonts/fonts.conf")));
    const QString cache = QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation);
    if (!QDir().mkpath(cache) || !QFileInfo(cache).isWritable())
        replace("XDG_CACHE_HOME", QFile::encodeName(m_fontCache.emplace().path()));
    QCoreApplication::setLibraryPaths({folder.filePath("plugins")});
}

void QtEnvironment::replace(const char* name, const QByteArray& value)
{
    m_replaced.emplace_back(name, qgetenv(name));
    setOrUnset(name, value);
}

} // namespace fxlens
