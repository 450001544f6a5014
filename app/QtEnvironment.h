#pragma once

#include <QByteArray>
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

private:
    void useBundle();
    void replace(const char* name, const QByteArray& value);

    std::vector<std::pair<const char*, QByteArray>> m_replaced; ///< Null for a variable that was not set.
    bool m_hasBundle = false;
};

} // namespace fxlens
