#pragma once

#include "core/groups/passes/Draft.h"

namespace fxlens::grouping {

/// For each cut from just before `begin` to just before `end`, both included, counts the values that cross it to a
/// user at most `reach` places after their producer. Blocks of a model meet where few values cross; long-lived ones,
/// such as masks and saved activations, cross everywhere. Linear in the edges within `reach` of the interval.
[[nodiscard]] std::vector<std::int32_t> liveValues(const Draft& draft, Position begin, Position end, Position reach);

} // namespace fxlens::grouping
