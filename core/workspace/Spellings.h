#pragma once

#include <array>
#include <string_view>

/// How a workspace file spells each enumeration, in the order of its values. Saved files depend on these words.
namespace fxlens::spellings {

constexpr std::array<std::string_view, 6> FocusKinds{"everything", "inputs", "users", "through", "between", "inside"};
constexpr std::array<std::string_view, 8> Hues{"blue", "orange", "green", "purple", "sky", "yellow", "red", "grey"};
constexpr std::array<std::string_view, 3> Scopes{"graph", "view", "selection"};
constexpr std::array<std::string_view, 3> Backgrounds{"light", "dark", "transparent"};
constexpr std::array<std::string_view, 2> LayoutEngines{"layered", "dot"};
constexpr std::array<std::string_view, 4> Measures{"memory", "flops", "bytes-moved", "bound"};

} // namespace fxlens::spellings
