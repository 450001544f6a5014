#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace fxlens {

/// The same on every platform and run, so that pictures are.
using Hash = std::uint64_t;

[[nodiscard]] constexpr Hash mix(Hash seed, std::uint64_t value)
{
    const Hash product = (seed * 0x9e3779b97f4a7c15 + value + 1) * 0xbf58476d1ce4e5b9;
    return product ^ product >> 29;
}

[[nodiscard]] constexpr Hash mix(Hash seed, std::string_view text)
{
    for (const char c : text)
        seed = mix(seed, static_cast<unsigned char>(c));
    return mix(seed, text.size());
}

/// Faster on text, but the standard library's own: only for values that are compared within one process.
template <typename... Parts>
[[nodiscard]] Hash mixLocally(Hash seed, const Parts&... parts)
{
    ((seed = mix(seed, std::hash<Parts>()(parts))), ...);
    return seed;
}

} // namespace fxlens
