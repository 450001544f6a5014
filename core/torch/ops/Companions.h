#pragma once

#include "core/graph/Call.h"
#include "core/torch/ops/Rules.h"

#include <deque>

namespace fxlens::memory {

/// The elements of a tuple by position. One that is no tensor has an empty value, and one of unknown size has none.
using Items = std::map<std::uint32_t, const Value*>;

/// Adds the elements that printed text shows no `getitem` for, as far as the call tells that they exist. Their
/// values follow from those in `items`, of which one at least is a tensor, or stay unknown. `pool` keeps new values.
void completeItems(const Call& call, Companions rule, bool onAccelerator, Items& items, std::deque<Value>& pool);

} // namespace fxlens::memory
