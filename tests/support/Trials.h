#pragma once

namespace fxlens::test {

/// How many random cases to try. An unoptimised build under the sanitizers takes twenty times as long for each.
constexpr int trials(int optimised)
{
#ifdef NDEBUG
    return optimised;
#else
    return optimised / 10;
#endif
}

} // namespace fxlens::test
