#include "core/lenses/report/Figures.h"

#include <array>
#include <cstdio>

namespace fxlens {

std::string formatSeconds(double seconds)
{
    const char* unit = "s";
    for (const char* smaller : {"ms", "µs", "ns"}) {
        if (seconds >= 0.9995 || seconds == 0)
            break;
        seconds *= 1000;
        unit = smaller;
    }
    std::array<char, 64> text{};
    std::snprintf(text.data(), text.size(), seconds < 99.95 ? "%.3g %s" : "%.0f %s", seconds, unit);
    return text.data();
}

std::string formatPercent(double part, double whole)
{
    const double percent = whole > 0 ? 100 * part / whole : 0;
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(),
                  percent > 0 && (percent < 9.95 || (percent > 99 && percent < 99.95)) ? "%.1f%%" : "%.0f%%", percent);
    return text.data();
}

} // namespace fxlens
