#include "core/layout/engine/layered/Phases.h"

#include "core/base/Error.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace fxlens::layered {
namespace {

using Cost = std::int64_t;
/// Two arguments that arrive out of order cost 1.
constexpr Cost Crossing = Cost{1} << 24;

/// A long haul that cuts through a layer of a model pushes the rest of that layer outside itself, and the drawing
/// widens with every layer. A few more crossings at its end are the better deal.
Cost costOfCrossing(const Blocks::Block& block)
{
    return block.longHaul ? 2 * Crossing : Crossing;
}

/// The blocks that may pass through each gap, kept for bands of gaps so that the lists take linear space.
class Passers
{
public:
    struct Passer {
        BlockId block;
        std::uint32_t top = 0;
        std::uint32_t bottom = 0;
    };

    explicit Passers(const Blocks& blocks)
    {
        std::size_t length = 0;
        for (const Blocks::Block& block : blocks.blocks)
            length += block.bottom - block.top;
        m_bandHeight = 1 + length / (8 * blocks.blocks.size());
        std::vector<std::pair<BandId, Passer>> entries;
        for (const BlockId id : blocks.blocks.ids()) {
            const Blocks::Block& block = blocks.blocks[id];
            if (block.top == block.bottom)
                continue;
            for (std::size_t band = block.top / m_bandHeight; band <= (block.bottom - 1) / m_bandHeight; ++band)
                entries.push_back({BandId(band), {id, block.top, block.bottom}});
        }
        m_bands = {blocks.rankCount() / m_bandHeight + 1, entries};
    }

    [[nodiscard]] std::span<const Passer> near(std::uint32_t gap) const { return m_bands[BandId(gap / m_bandHeight)]; }

private:
    using BandId = Id<struct BandTag>;
    std::size_t m_bandHeight = 1;
    Rows<BandId, Passer> m_bands;
};

/// A block's cost as a function of its place: a step at each other block that it may move past.
class Steps
{
public:
    explicit Steps(std::size_t size)
        : m_heights(size)
        , m_used(size / 64 + 1)
    {
    }

    void add(std::uint32_t place, Cost height)
    {
        m_heights[place] += height;
        std::uint64_t& word = m_used[place / 64];
        if (word == 0)
            m_words.push_back(place / 64);
        word |= std::uint64_t{1} << place % 64;
    }

    /// Calls `visit(place, height)` from left to right, and forgets the steps.
    template <typename Visit>
    void drain(Visit visit)
    {
        std::ranges::sort(m_words);
        for (const std::uint32_t index : m_words) {
            for (std::uint64_t word = std::exchange(m_used[index], 0); word != 0; word &= word - 1) {
                const std::uint32_t place = index * 64 + std::countr_zero(word);
                visit(place, std::exchange(m_heights[place], 0));
            }
        }
        m_words.clear();
    }

private:
    std::vector<Cost> m_heights;
    std::vector<std::uint64_t> m_used; ///< A bit for each place.
    std::vector<std::uint32_t> m_words;
};

class Sifter
{
public:
    Sifter(const Blocks& blocks, BlockOrder& order, std::int64_t& budget)
        : m_blocks(blocks)
        , m_order(order)
        , m_budget(budget)
        , m_places(placesIn(order))
        , m_passers(blocks)
        , m_steps(order.size())
    {
    }

    /// Moves `block` to its cheapest place and returns the gain. Among equally cheap places it takes the leftmost
    /// if `lean` is negative, the rightmost if positive, and else the nearest.
    Cost siftBlock(BlockId block, int lean)
    {
        const std::uint32_t here = m_places[block];
        m_window = {here, here};
        addEnd<true>(block);
        addEnd<false>(block);
        addMiddle(block);
        addPassers(m_blocks.blocks[block].top - 1, m_ends[0]);
        addPassers(m_blocks.blocks[block].bottom, m_ends[1]);

        // Between two steps lies a stretch of slots that cost the same. Slot i is just left of place i.
        Cost cost = 0;
        Cost costHere = 0;
        Stretch best{.cost = INT64_MAX};
        std::uint32_t first = m_window.first;
        const auto close = [&](std::uint32_t last) {
            const Stretch stretch{first, last, cost};
            if (stretch.distanceTo(here) == 0)
                costHere = cost;
            if (cost < best.cost ||
                (cost == best.cost && (lean > 0 || (lean == 0 && stretch.distanceTo(here) < best.distanceTo(here)))))
                best = stretch;
        };
        m_steps.drain([&](std::uint32_t place, Cost height) {
            if (height == 0)
                return;
            close(place);
            first = place + 1;
            cost += height;
        });
        close(m_window.last + 1);
        const std::uint32_t wish = lean == 0 ? here : lean < 0 ? best.first : best.last;
        move(here, std::clamp(wish, best.first, best.last));
        return costHere - best.cost;
    }

private:
    struct Stretch {
        std::uint32_t first = 0;
        std::uint32_t last = 0;
        Cost cost = 0;

        [[nodiscard]] std::uint32_t distanceTo(std::uint32_t slot) const
        {
            return slot < first ? first - slot : slot > last ? slot - last : 0;
        }
    };

    /// The far end of a join: the place of a block, and a slot on it.
    using End = std::int64_t;
    static End endAt(std::uint32_t place, std::int32_t slot) { return (End{place} << 32) + slot; }

    /// How many of the sorted `ends` lie right of `high`, less how many lie left of `low`.
    static Cost balance(const std::vector<End>& ends, End low, End high)
    {
        if (ends.size() == 1)
            return Cost{ends.front() > high} - Cost{ends.front() < low};
        return (ends.end() - std::ranges::upper_bound(ends, high)) -
               (std::ranges::lower_bound(ends, low) - ends.begin());
    }

    static Cost balanceAround(const std::vector<End>& ends, std::uint32_t place)
    {
        return balance(ends, endAt(place, INT32_MIN), endAt(place, INT32_MAX));
    }

    void widenWindow(std::uint32_t place)
    {
        m_window = {std::min(m_window.first, place), std::max(m_window.last, place)};
    }

    /// The steps from the joins at the top or the bottom of `block`. When it moves right past the near end of another
    /// line, its joins that come from the right of that line stop crossing it, and those from the left start to.
    template <bool Top>
    void addEnd(BlockId block)
    {
        constexpr auto Near = Top ? &Blocks::Join::lower : &Blocks::Join::upper;
        constexpr auto Far = Top ? &Blocks::Join::upper : &Blocks::Join::lower;
        constexpr auto FarSlot = Top ? &Blocks::Join::upperSlot : &Blocks::Join::lowerSlot;
        std::vector<End>& ends = m_ends[Top ? 0 : 1];
        ends.clear();
        for (const JoinId id : Top ? m_blocks.above[block] : m_blocks.below[block]) {
            const Blocks::Join& join = m_blocks.joins[id];
            ends.push_back(endAt(m_places[join.*Far], join.*FarSlot));
            widenWindow(m_places[join.*Far]);
        }
        if (ends.empty())
            return;
        std::ranges::sort(ends);

        const std::uint32_t gap = Top ? m_blocks.blocks[block].top - 1 : m_blocks.blocks[block].bottom;
        const auto joins = m_blocks.joinsIn(gap, gap + 1);
        for (const Blocks::Join& join : joins) {
            if (join.*Near == block)
                continue;
            const std::uint32_t far = m_places[join.*Far];
            const End end = endAt(far, join.*FarSlot);
            const Cost apart = balanceAround(ends, far);
            const Cost together = balance(ends, end, end) - apart;
            const Cost weight = Top || m_blocks.blocks[join.lower].fixedEntries ? Crossing : 1;
            m_steps.add(m_places[join.*Near], -(apart * Crossing + together * weight));
            widenWindow(m_places[join.*Near]);
        }
        m_budget -= 4 * std::ssize(joins) + 32;
    }

    /// The same for the blocks that pass through `gap`. Outside the window each one only adds to the cost.
    void addPassers(std::uint32_t gap, const std::vector<End>& ends)
    {
        if (ends.empty())
            return;
        const auto passers = m_passers.near(gap);
        for (const auto& [other, top, bottom] : passers) {
            const std::uint32_t place = m_places[other];
            if (m_window.distanceTo(place) == 0 && top <= gap && gap < bottom) {
                m_steps.add(place, -balanceAround(ends, place) * costOfCrossing(m_blocks.blocks[other]));
                m_budget -= 3;
            }
        }
        m_budget -= std::ssize(passers);
    }

    /// The steps from the joins alongside `block`, each of which crosses it while it stands between their ends.
    void addMiddle(BlockId block)
    {
        const Cost cost = costOfCrossing(m_blocks.blocks[block]);
        const auto joins = m_blocks.joinsIn(m_blocks.blocks[block].top, m_blocks.blocks[block].bottom);
        for (const Blocks::Join& join : joins) {
            const std::uint32_t upper = m_places[join.upper];
            const std::uint32_t lower = m_places[join.lower];
            const Cost height = upper < lower ? cost : -cost;
            widenWindow(upper);
            widenWindow(lower);
            m_steps.add(upper, height);
            m_steps.add(lower, -height);
        }
        m_budget -= 3 * std::ssize(joins);
    }

    void move(std::uint32_t from, std::uint32_t slot)
    {
        const BlockId block = m_order[from];
        const std::uint32_t to = slot > from ? slot - 1 : slot;
        const int step = to > from ? 1 : -1;
        for (std::uint32_t place = from; place != to; place += step) {
            m_order[place] = m_order[place + step];
            m_places[m_order[place]] = place;
        }
        m_order[to] = block;
        m_places[block] = to;
        m_budget -= (std::max(from, to) - std::min(from, to)) / 2;
    }

    const Blocks& m_blocks;
    BlockOrder& m_order;
    std::int64_t& m_budget;
    Column<BlockId, std::uint32_t> m_places;
    Passers m_passers;
    Steps m_steps;
    std::array<std::vector<End>, 2> m_ends; ///< Of the joins at the top and the bottom of the block being sifted.
    Stretch m_window;                       ///< The places of everything that those joins, and those alongside, touch.
};

} // namespace

void sift(const Blocks& blocks, BlockOrder& order, Ties ties, std::int64_t& budget, const std::stop_token& stop)
{
    Sifter sifter(blocks, order, budget);
    const bool wanders = ties == Ties::Wander;
    // A round is idle if it gains little. Wandering may open a way even so, and gets a second chance.
    const Cost little = countCrossings(blocks, order) / 2000 * Crossing + (wanders ? Crossing / 2 : 0);
    for (int round = 0, idle = 0; idle < (wanders ? 2 : 1); ++round) {
        const int lean = !wanders ? 0 : round % 2 == 0 ? 1 : -1;
        const bool downward = round / 2 % 2 == 0;
        Cost gain = 0;
        for (std::size_t index = 0; index < order.size(); ++index) {
            if (budget <= 0)
                return;
            throwIfStopped(stop);
            gain += sifter.siftBlock(BlockId(downward ? index : order.size() - 1 - index), lean);
        }
        idle = gain > little ? 0 : idle + 1;
    }
}

} // namespace fxlens::layered
