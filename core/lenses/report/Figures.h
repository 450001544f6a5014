#pragma once

#include <string>

namespace fxlens {

/// Three significant digits: `1.83 s`, `12.5 ms`, `340 µs`
[[nodiscard]] std::string formatSeconds(double seconds);
/// `79%`, with a decimal for a small share and for one just short of the whole: `1.2%`, `99.7%`
[[nodiscard]] std::string formatPercent(double part, double whole = 1);

} // namespace fxlens
