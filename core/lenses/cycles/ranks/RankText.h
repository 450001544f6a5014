#pragma once

#include "core/lenses/cycles/ranks/Classes.h"

/// The words that messages and lanes share.
namespace fxlens::ranks {

/// `rank 3`, `ranks 0–510`, `ranks 0, 2, 4, 6, … (512 in all)`. `ranks` are indices, in rising order.
[[nodiscard]] std::string ranksText(const Schedule& schedule, std::span<const Index> ranks);
/// `all_reduce(sum) of f32[4, 8]`
[[nodiscard]] std::string collectiveText(const Collective& collective);

/// The innermost frame of a node that is in the model's code, or else its innermost. Null if it has none.
[[nodiscard]] const Frame* sourceAt(const Document& document, Place place);
/// ` (model.py:12)`, or nothing. A log has only the innermost frame, and for a collective that is mostly PyTorch's own.
/// Then the closest node from the model's code helps: ` (_functional_collectives.py:179, near model.py:12)`.
[[nodiscard]] std::string whereText(const Document& document, Place place);

/// `ranks 0–510 agree; rank 511 differs at add_3 (model.py:12)`
[[nodiscard]] std::string classesText(const Document& document, const Schedule& schedule,
                                      const std::vector<RankClass>& classes);

} // namespace fxlens::ranks
