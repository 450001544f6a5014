#include "core/base/Error.h"
#include "core/base/Text.h"
#include "core/groups/passes/Draft.h"
#include "core/groups/passes/Passes.h"
#include "core/groups/passes/Repeats.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

namespace fxlens::grouping {
namespace {

/// A group with no more boxes than this reads well as it is.
constexpr std::size_t FewBoxes = 24;
constexpr Position MinBlockNodes = 4;
/// A period is the group's rhythm if it covers this share of it, or makes it this many entries shorter.
constexpr std::size_t MinPercent = 45;
constexpr std::size_t MinSaving = 48;
/// A period competes with the best if it saves this share of what the best saves.
constexpr std::size_t RivalPercent = 40;
constexpr double WidthTolerance = 0.25;
constexpr std::size_t MaxPeriodsPerGroup = 8;
constexpr std::size_t MaxLevels = 4;

/// All repeats of one period.
struct Rhythm {
    std::vector<Repeat> repeats;
    std::size_t saving = 0; ///< The entries that repeat an earlier round.
};

/// Finds the repeated blocks among the entries of one group.
class BlockFinder
{
public:
    BlockFinder(const Draft& draft, DraftId group)
        : m_draft(draft)
        , m_entries(draft.groups[group].entries)
    {
        m_tokens.reserve(m_entries.size());
        for (const Entry entry : m_entries)
            m_tokens.push_back(tokenOf(entry));
    }

    std::vector<Fold> run()
    {
        if (boxCount() <= FewBoxes)
            return {};
        for (std::size_t count = 0; count < MaxPeriodsPerGroup && takeBestPeriod(); ++count)
            throwIfStopped(m_draft.stop);
        std::sort(m_folds.begin(), m_folds.end(), [](const Fold& a, const Fold& b) { return a.first < b.first; });
        addOddBlocks();
        nameBlocks();
        return std::move(m_folds);
    }

private:
    /// The operators and source lines of an entry. Shapes are left out: they change from stage to stage.
    [[nodiscard]] Hash tokenOf(Entry entry) const
    {
        if (entry.isGroup() && m_draft.groups[entry.group].kind == GroupKind::Source)
            return mix(0, m_draft.groups[entry.group].name);
        Hash hash = entry.isGroup();
        for (Position at = m_draft.beginOf(entry); at < m_draft.endOf(entry); ++at) {
            const NodeId node = m_draft.order[at];
            const Frame* frame = m_draft.graph.source(node);
            hash = mix(mix(hash, m_draft.facts.kind(node)), frame ? static_cast<std::uint64_t>(frame->line) : 0);
        }
        return hash;
    }

    [[nodiscard]] std::size_t boxCount() const
    {
        std::size_t count = 0;
        for (std::size_t at = 0; at < m_tokens.size(); ++at)
            count += at == 0 || !m_entries[at].isGroup() || m_tokens[at] != m_tokens[at - 1];
        return count;
    }

    [[nodiscard]] Position cutBefore(std::size_t index) const
    {
        return index < m_entries.size() ? m_draft.beginOf(m_entries[index]) : m_draft.endOf(m_entries.back());
    }

    /// The periods that are worth folding and come near the one that shortens the group most, shortest first.
    [[nodiscard]] std::vector<Rhythm> findRhythms() const
    {
        std::vector<Rhythm> rhythms;
        std::size_t bestSaving = 0;
        for (const std::size_t period : likelyPeriods(m_tokens)) {
            if (period == 1)
                continue;
            std::vector<Repeat> repeats = findRepeats(m_tokens, period);
            std::erase_if(repeats, [&](const Repeat& repeat) { return roundNodes(repeat) < MinBlockNodes; });
            std::size_t covered = 0;
            for (const Repeat& repeat : repeats)
                covered += repeat.end - repeat.begin;
            const std::size_t saving = covered - repeats.size() * period;
            if (saving >= MinSaving || covered * 100 >= m_tokens.size() * MinPercent) {
                rhythms.push_back({std::move(repeats), saving});
                bestSaving = std::max(bestSaving, saving);
            }
        }
        // A rival whose stacks would not fit a screen is left to be found inside the best one's blocks.
        std::erase_if(rhythms, [&](const Rhythm& rhythm) {
            return rhythm.saving < bestSaving &&
                   (rhythm.saving * 100 < bestSaving * RivalPercent || rhythm.repeats.size() > FewBoxes);
        });
        return rhythms;
    }

    [[nodiscard]] Position roundNodes(const Repeat& repeat) const
    {
        return cutBefore(repeat.begin + repeat.period) - cutBefore(repeat.begin);
    }

    /// The mean number of values that cross between rounds, if each repeat is cut where that is lowest.
    [[nodiscard]] double widthOf(const Rhythm& rhythm, const std::vector<std::int32_t>& live) const
    {
        double total = 0;
        for (const Repeat& repeat : rhythm.repeats) {
            double narrowest = std::numeric_limits<double>::max();
            for (std::size_t first = repeat.begin; first < repeat.begin + repeat.period; ++first) {
                double sum = 0;
                std::size_t cuts = 0;
                for (std::size_t at = first; at <= repeat.end; at += repeat.period, ++cuts)
                    sum += std::max(live[cutBefore(at) - cutBefore(0)], 1);
                narrowest = std::min(narrowest, sum / static_cast<double>(cuts));
            }
            total += narrowest;
        }
        return total / static_cast<double>(rhythm.repeats.size());
    }

    /// A stage, its residual blocks and the layers in those all repeat. The blocks are the shortest rounds that meet
    /// as narrowly as any do.
    [[nodiscard]] const Rhythm& bestOf(const std::vector<Rhythm>& rhythms) const
    {
        if (rhythms.size() == 1)
            return rhythms.front();
        const Position reach = roundNodes(rhythms.back().repeats.front());
        const auto live = liveValues(m_draft, cutBefore(0), cutBefore(m_entries.size()), reach);
        std::vector<double> widths;
        for (const Rhythm& rhythm : rhythms)
            widths.push_back(widthOf(rhythm, live));
        const double limit = *std::min_element(widths.begin(), widths.end()) + WidthTolerance;
        return rhythms[std::ranges::find_if(widths, [&](double width) { return width <= limit; }) - widths.begin()];
    }

    /// Folds the repeats of one period. Returns false if none is worth it.
    bool takeBestPeriod()
    {
        const std::vector<Rhythm> rhythms = findRhythms();
        if (rhythms.empty())
            return false;
        std::size_t taken = 0;
        for (Repeat repeat : bestOf(rhythms).repeats) {
            repeat.begin = std::max(repeat.begin, taken);
            if (repeat.end - repeat.begin >= 2 * repeat.period)
                taken = take(repeat);
        }
        return true;
    }

    /// Folds the whole rounds of a repeat, and returns where they end.
    std::size_t take(const Repeat& repeat)
    {
        std::size_t at = firstCut(repeat);
        for (; at + repeat.period <= repeat.end; at += repeat.period)
            addBlock(at, at + repeat.period);
        for (std::size_t index = repeat.begin; index < repeat.end; ++index)
            m_tokens[index] = mix(~Hash{0}, index); // Now it matches nothing.
        return at;
    }

    /// A repeat does not say where a round starts. Cut where the fewest values cross, then so as to get the most
    /// rounds, and then after the nodes that merely finish a value.
    [[nodiscard]] std::size_t firstCut(const Repeat& repeat) const
    {
        const std::size_t rounds = (repeat.end - repeat.begin) / repeat.period;
        const std::size_t sample =
            repeat.begin + (rounds - 1) / 2 * repeat.period + (rounds == 2 ? repeat.period / 2 : 0);
        const Position begin = cutBefore(sample);
        const Position end = cutBefore(sample + repeat.period);
        const std::vector<std::int32_t> live = liveValues(m_draft, begin, end, end - begin);

        std::vector<std::pair<std::int32_t, std::size_t>> costs(repeat.period);
        for (std::size_t at = sample; at < sample + repeat.period; ++at) {
            const std::size_t phase = (at - repeat.begin) % repeat.period;
            const std::size_t lost = rounds - (repeat.end - repeat.begin - phase) / repeat.period;
            costs[phase] = {live[cutBefore(at) - begin] + (lost == 1 && rounds == 2), lost};
        }
        auto best = std::min_element(costs.begin(), costs.end());
        while (best + 1 != costs.end() && best[1] == best[0])
            ++best;
        return repeat.begin + static_cast<std::size_t>(best - costs.begin());
    }

    /// Looks for blocks that differ in what lies before, between and after the equal ones.
    void addOddBlocks()
    {
        std::vector<Fold> equal = std::exchange(m_folds, {});
        for (std::size_t index = 0; index < equal.size(); ++index) {
            Fold& fold = equal[index];
            const std::size_t size = fold.last - fold.first;
            const std::size_t gapStart = m_folds.empty() ? 0 : m_folds.back().last;
            const std::size_t gap = fold.first - gapStart;
            if (gap > 0 && (index == 0 || gap >= size * 2))
                addBlockBefore(fold, gapStart);
            else if (gap * 2 > size)
                addBlock(gapStart, fold.first);
            else if (gap > 0)
                absorbGap(m_folds.back(), fold);
            m_folds.push_back(fold);

            const Fold next = index + 1 < equal.size() ? equal[index + 1] : Fold{m_entries.size(), m_entries.size()};
            if (next.first > fold.last && next.first - fold.last >= (next.last - next.first) * 2)
                addBlockAfter(fold, next.first);
        }
    }

    void addBlock(std::size_t first, std::size_t last)
    {
        if (last - first > 1)
            m_folds.push_back({first, last, {}, GroupKind::Block});
    }

    /// A few entries between two blocks are an extra branch of the one that they are tied to more closely.
    void absorbGap(Fold& before, Fold& after) const
    {
        const auto live = liveValues(m_draft, cutBefore(before.last), cutBefore(after.first), nodeCount(after));
        if (live.front() > live.back())
            before.last = after.first;
        else if (live.back() > live.front())
            after.first = before.last;
    }

    /// What ends as `block` does and lies just before it is a block too. It starts no earlier than `limit`.
    void addBlockBefore(const Fold& block, std::size_t limit)
    {
        const std::size_t size = block.last - block.first;
        const std::size_t room = std::min(block.first - limit, size + size / 2);
        const std::size_t sample = (size + 3) / 4;
        if (room * 2 > size && isSame(block.first - sample, block.last - sample, sample)) {
            const std::size_t usual = block.first - std::min(room, size);
            addBlock(narrowestCut(block.first - room, block.first - size / 2, usual, block), block.first);
        }
    }

    /// What starts as `block` does and lies just after it is a block too. It ends no later than `limit`.
    void addBlockAfter(const Fold& block, std::size_t limit)
    {
        const std::size_t size = block.last - block.first;
        const std::size_t room = std::min(limit - block.last, size + size / 2);
        if (room * 2 > size && isSame(block.last, block.first, (size + 3) / 4))
            addBlock(block.last, narrowestCut(block.last + size / 2, block.last + room, block.last + size, block));
    }

    [[nodiscard]] bool isSame(std::size_t a, std::size_t b, std::size_t count) const
    {
        for (std::size_t offset = 0; offset < count; ++offset) {
            if (tokenOf(m_entries[a + offset]) != tokenOf(m_entries[b + offset]))
                return false;
        }
        return true;
    }

    [[nodiscard]] Position nodeCount(const Fold& fold) const { return cutBefore(fold.last) - cutBefore(fold.first); }

    /// The index from `first` to `last` before which the fewest values cross. Ties go to one that follows the last
    /// token of `block`, and then to the nearest to `usual`.
    [[nodiscard]] std::size_t narrowestCut(std::size_t first, std::size_t last, std::size_t usual,
                                           const Fold& block) const
    {
        const auto live = liveValues(m_draft, cutBefore(first), cutBefore(last), nodeCount(block) * 2);
        const auto cost = [&](std::size_t at) {
            const bool looksLikeBorder = at > 0 && isSame(at - 1, block.last - 1, 1);
            // Nothing crosses at either end of the graph, which makes no better cut than one value does.
            return std::tuple(std::max(live[cutBefore(at) - cutBefore(first)], 1), !looksLikeBorder,
                              std::max(at, usual) - std::min(at, usual));
        };
        std::size_t best = first;
        for (std::size_t at = first + 1; at <= last; ++at) {
            if (cost(at) < cost(best))
                best = at;
        }
        return best;
    }

    /// `experts.3 block` if the block holds one numbered module, otherwise `block 3`.
    void nameBlocks()
    {
        for (std::size_t index = 0; index < m_folds.size(); ++index) {
            Fold& fold = m_folds[index];
            std::string_view module;
            std::size_t moduleCount = 0;
            for (std::size_t at = fold.first; at < fold.last; ++at) {
                if (m_entries[at].isGroup() && m_draft.groups[m_entries[at].group].kind == GroupKind::Module) {
                    module = m_draft.groups[m_entries[at].group].name;
                    ++moduleCount;
                }
            }
            const bool isAroundModule = moduleCount == 1 && isDigit(module.back());
            fold.name = isAroundModule ? concat(module, " block") : concat("block ", std::to_string(index));
        }
    }

    const Draft& m_draft;
    const std::vector<Entry>& m_entries;
    std::vector<Hash> m_tokens;
    std::vector<Fold> m_folds;
};

} // namespace

void groupBlocks(Draft& draft)
{
    std::vector<DraftId> groups = draft.preorder();
    for (std::size_t level = 0; level < MaxLevels; ++level) {
        std::vector<DraftId> blocks;
        for (const DraftId group : groups) {
            const auto& entries = draft.groups[group].entries;
            const auto isBlock = [&](Entry entry) {
                return entry.isGroup() && draft.groups[entry.group].kind == GroupKind::Block;
            };
            if (entries.size() <= FewBoxes || std::any_of(entries.begin(), entries.end(), isBlock))
                continue;
            for (const DraftId block : draft.fold(group, BlockFinder(draft, group).run()))
                blocks.push_back(block);
        }
        groups = std::move(blocks);
    }
}

} // namespace fxlens::grouping
