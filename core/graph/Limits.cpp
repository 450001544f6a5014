#include "core/graph/Limits.h"

namespace fxlens::limits {

void refuse(std::size_t limit, const char* what, std::size_t line)
{
    throw Exceeded(concat("there are more than ", withCommas(limit), " ", what, ", which is the limit"), line);
}

} // namespace fxlens::limits
