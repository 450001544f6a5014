#pragma once

#include <cstdint>

namespace fxlens {

/// The colours of marks. They are Okabe and Ito's, which people with each kind of colour blindness tell apart.
/// The last four are the steps of a heat map, from least to most.
enum class Hue : std::uint8_t { Blue, Orange, Green, Purple, Sky, Yellow, Red, Grey, Heat1, Heat2, Heat3, Heat4 };

} // namespace fxlens
