#pragma once

#include "core/lenses/Lenses.h"

// A list to choose a lens from has Structure, which is no lens, and then each of `allLenses()`.
namespace fxlens {

[[nodiscard]] inline const Lens* lensAt(int position)
{
    return position == 0 ? nullptr : &allLenses()[position - 1];
}

[[nodiscard]] inline int positionOf(const Lens* lens)
{
    return lens ? static_cast<int>(lens - allLenses().data()) + 1 : 0;
}

} // namespace fxlens
