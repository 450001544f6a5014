#include "core/groups/passes/Repeats.h"

#include <algorithm>
#include <bit>

namespace fxlens::grouping {
namespace {

constexpr std::size_t PeriodsPerWindow = 3;
constexpr std::size_t MaxTableSize = std::size_t{1} << 16;

/// Appends the commonest distances between equal windows. The table forgets on collision, which loses a few votes.
void addCommonDistances(std::span<const Hash> windows, std::vector<std::size_t>& periods)
{
    std::vector<std::uint32_t> lastSeen(std::min(MaxTableSize, std::bit_ceil(windows.size() * 4)), UINT32_MAX);
    std::vector<std::uint32_t> votes(windows.size());
    for (std::uint32_t at = 0; at < windows.size(); ++at) {
        std::uint32_t& last = lastSeen[windows[at] & (lastSeen.size() - 1)];
        if (last < at && windows[last] == windows[at])
            ++votes[at - last];
        last = at;
    }
    for (std::size_t count = 0; count < PeriodsPerWindow; ++count) {
        const auto best = std::max_element(votes.begin(), votes.end());
        if (*best == 0)
            break;
        periods.push_back(static_cast<std::size_t>(best - votes.begin()));
        *best = 0;
    }
}

bool hasShorterPeriod(std::span<const Hash> round)
{
    const auto repeatsEvery = [&](std::size_t period) {
        const auto rest = round.subspan(period);
        return !rest.empty() && std::equal(rest.begin(), rest.end(), round.begin());
    };
    for (std::size_t divisor = 1; divisor * divisor <= round.size(); ++divisor) {
        if (round.size() % divisor == 0 && (repeatsEvery(divisor) || repeatsEvery(round.size() / divisor)))
            return true;
    }
    return false;
}

} // namespace

std::vector<std::size_t> likelyPeriods(std::span<const Hash> tokens)
{
    constexpr std::size_t MaxWindow = 1024;
    std::vector<std::size_t> periods;
    std::vector<Hash> windows(tokens.begin(), tokens.end());
    for (std::size_t size = 1; size <= MaxWindow && size * 2 <= tokens.size(); size *= 4) {
        addCommonDistances(windows, periods);
        if (windows.size() <= 3 * size)
            break;
        for (std::size_t at = 0; at + 3 * size < windows.size(); ++at)
            windows[at] =
                mix(mix(mix(windows[at], windows[at + size]), windows[at + 2 * size]), windows[at + 3 * size]);
        windows.resize(windows.size() - 3 * size);
    }
    std::sort(periods.begin(), periods.end());
    periods.erase(std::unique(periods.begin(), periods.end()), periods.end());
    return periods;
}

std::vector<Repeat> findRepeats(std::span<const Hash> tokens, std::size_t period)
{
    std::vector<Repeat> repeats;
    for (std::size_t at = 0; at + period < tokens.size(); ++at) {
        const std::size_t begin = at;
        while (at + period < tokens.size() && tokens[at] == tokens[at + period])
            ++at;
        if (at - begin >= period && !hasShorterPeriod(tokens.subspan(begin, period)))
            repeats.push_back({begin, at + period, period});
    }
    return repeats;
}

} // namespace fxlens::grouping
