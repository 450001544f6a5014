#pragma once

#include "core/base/Error.h"

namespace fxlens {

/// The input is of no format that holds graphs, as opposed to being a damaged file of such a format.
class NoGraph : public Error
{
public:
    using Error::Error;
};

} // namespace fxlens
