#pragma once

#include <QByteArray>
#include <QTemporaryDir>
#include <optional>
#include <utility>
#include <vector>

namespace fxlens {

/// The variables that Qt reads as it starts. Make this before the application, and let it go right after: the
/// environment is then the user's again, for the programs that fxlens starts.
///
/// The wheel has Qt's plugins and the fonts beside the program. There it leads Qt to those, and away from any other Qt.
class QtEnvironment
{
public:
    /// A headless application paints without a display, and without remarks about lacking one.
    explicit QtEnvironment(bool isHeadless);
    QtEnvironment(const QtEnvironment&) = delete;
    QtEnvironment& operator=(const QtEnvironment&) = delete;
    ~QtEnvironment();

    /// What to give the application. It looks for plugins beside its first argument, which for a bare name that is not
    /// on the PATH would be in the working folder.
    [[nodiscard]] static int& argumentCount();
    [[nodiscard]] static char** arguments();

private:
    void useBundle();
    void replace(const char* name, const QByteArray& value);

    std::vector<std::pair<const char*, QByteArray>> m_replaced; ///< Null for a variable that was not set.
    std::optional<QTemporaryDir> m_fontCache;                   ///< For a user who has no home to write to.
    bool m_hasBundle = false;
};

} // namespace fxlens
