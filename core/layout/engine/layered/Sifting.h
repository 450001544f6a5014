#pragma once

#include "core/layout/engine/layered/Blocks.h"

#include <stop_token>

namespace fxlens::layered {

/// What sifting does with a block that would cost the same elsewhere.
enum class Ties : std::uint8_t { Stay, Wander };

/// Global sifting (after Bachmaier, Brandenburg, Brunner and Hübner): moves one block after another to its best
/// place in the whole order. Fewer crossings come first, with those of a long haul counting twice, then argument order.
///
/// Stops when rounds gain little or `budget` is spent, and deducts what it used. A unit is about one block looked
/// at.
void sift(const Blocks& blocks, BlockOrder& order, Ties ties, std::int64_t& budget, const std::stop_token& stop);

} // namespace fxlens::layered
