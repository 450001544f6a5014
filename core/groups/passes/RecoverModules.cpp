#include "core/base/Error.h"
#include "core/base/Text.h"
#include "core/groups/passes/Passes.h"

#include <algorithm>
#include <optional>

// Anchors are the nodes whose module is known. The nodes in a gap between two anchors lie in the deepest module that
// holds both, except for a tail, which still belongs to the modules that end there.
namespace fxlens::grouping {
namespace {

/// A residual connection is not looked for further than this into a gap.
constexpr Position MaxTail = 64;

/// `layers.` and 17 for `layers.17`. Nullopt for a module that is not numbered.
std::optional<std::pair<std::string_view, std::int64_t>> numberOf(const Module& module)
{
    const std::size_t start = module.name.find_last_not_of("0123456789") + 1;
    const auto number = toInteger(module.name.substr(start));
    return number ? std::optional(std::pair(module.name.substr(0, start), *number)) : std::nullopt;
}

class GapFiller
{
public:
    GapFiller(Draft& draft, std::vector<ModuleId> anchors)
        : m_draft(draft)
        , m_modules(draft.modules)
        , m_labels(std::move(anchors))
        , m_starts(m_modules.size())
        , m_lastChildren(m_modules.size())
    {
    }

    std::vector<ModuleId> run()
    {
        ModuleId before = ModuleTree::Root;
        Position gapStart = 0;
        for (Position at = 0; at <= m_labels.size(); ++at) {
            const ModuleId after = at < m_labels.size() ? m_labels[at] : ModuleTree::Root;
            if (!after.valid())
                continue;
            const ModuleId common = m_modules.commonAncestor(before, after);
            fillGap({gapStart, at, before, after, common});
            for (ModuleId entered = after; entered != common; entered = m_modules[entered].parent)
                m_starts[entered] = at;
            before = after;
            gapStart = at + 1;
        }
        return std::move(m_labels);
    }

private:
    struct Gap {
        Position begin;
        Position end;
        ModuleId before;
        ModuleId after;
        ModuleId common;
    };

    /// How the latest numbered child of a module ended.
    struct Ending {
        Position begin = 0;
        Position end = 0;
    };

    /// Closes the modules that end in the gap, from the inside out. Each takes its tail from the front of the gap.
    void fillGap(Gap gap)
    {
        for (ModuleId module = gap.before; module != gap.common; module = m_modules[module].parent) {
            if (!m_modules[module].hasChildren)
                continue;
            const Position end = tailEnd(module, gap);
            std::fill(m_labels.begin() + gap.begin, m_labels.begin() + end, module);
            if (numberOf(m_modules[module]))
                m_lastChildren[m_modules[module].parent] = {gap.begin, end};
            gap.begin = end;
        }
        std::fill(m_labels.begin() + gap.begin, m_labels.begin() + gap.end, gap.common);
    }

    [[nodiscard]] Position tailEnd(ModuleId module, const Gap& gap) const
    {
        const auto number = numberOf(m_modules[module]);
        const Position reach = reachOfTail(module, gap, number.has_value());
        if (number) {
            const ModuleId next = m_modules.ancestor(gap.after, m_modules[module].depth);
            const bool isFollowed = m_modules[next].parent == m_modules[module].parent &&
                                    numberOf(m_modules[next]) == std::pair(number->first, number->second + 1);
            if (isFollowed)
                return endOfLayer(gap, reach);
            if (const auto end = endLikeSibling(module, gap.begin, reach))
                return *end;
        }
        return afterLastJoin(module, gap.begin, reach);
    }

    /// Where the gap first uses a value that the module has no access to. A numbered module is a layer and may add
    /// its own input to its result; for any other, that residual connection is taken to be the caller's.
    [[nodiscard]] Position reachOfTail(ModuleId module, const Gap& gap, bool isLayer) const
    {
        const Position start = m_starts[module];
        const auto isAccessible = [&](NodeId input) {
            const Position from = m_draft.positions[input];
            if (from != Draft::Nowhere && from >= start)
                return true;
            const auto users = m_draft.graph.users(input);
            const auto user = std::lower_bound(users.begin(), users.end(), m_draft.order[start]);
            return isLayer && user != users.end() && m_draft.positions[*user] < gap.begin;
        };
        Position at = gap.begin;
        for (; at < std::min(gap.end, gap.begin + MaxTail); ++at) {
            const auto inputs = m_draft.graph.inputs(m_draft.order[at]);
            if (inputs.empty() || !std::all_of(inputs.begin(), inputs.end(), isAccessible))
                break;
        }
        return at;
    }

    /// Between two layers, the first takes the nodes up to the last cut that only one of its values crosses, or all
    /// that it can if there is no such cut.
    [[nodiscard]] Position endOfLayer(const Gap& gap, Position reach) const
    {
        Position end = gap.begin;
        std::size_t escaping = 0;
        for (Position at = gap.begin; at < reach; ++at) {
            const auto users = m_draft.graph.users(m_draft.order[at]);
            escaping += !users.empty() && m_draft.positions[users.back()] >= reach;
            if (escaping > 1)
                break;
            end = at + 1;
            // A value that the next layer uses as well is the result, and what follows prepares that layer's input.
            if (!users.empty() && m_draft.positions[users.back()] > gap.end)
                break;
        }
        return end;
    }

    /// The last layer of a container ends as the one before it did, if it starts out the same way.
    [[nodiscard]] std::optional<Position> endLikeSibling(ModuleId module, Position begin, Position reach) const
    {
        const Ending& sibling = m_lastChildren[m_modules[module].parent];
        const Position length = sibling.end - sibling.begin;
        if (length == 0 || length > reach - begin)
            return std::nullopt;
        for (Position offset = 0; offset < length; ++offset) {
            if (kindAt(begin + offset) != kindAt(sibling.begin + offset))
                return std::nullopt;
        }
        return std::max(begin + length, afterLastJoin(module, begin, std::min(reach, begin + length + 1)));
    }

    /// After the last node that uses a value which only the module can see, as it is not the module's result.
    [[nodiscard]] Position afterLastJoin(ModuleId module, Position begin, Position reach) const
    {
        Position end = begin;
        for (Position at = begin; at < reach; ++at) {
            const auto inputs = m_draft.graph.inputs(m_draft.order[at]);
            const bool joins = inputs.size() > 1 && std::any_of(inputs.begin(), inputs.end(), [&](NodeId input) {
                                   const Position from = m_draft.positions[input];
                                   return from == Draft::Nowhere || from + 1 < begin;
                               });
            if (joins)
                end = at + 1;
        }
        // The activation after a layer's residual connection is on the same line or the next.
        if (end > begin && end < reach && numberOf(m_modules[module]) && isActivation(end))
            ++end;
        return end;
    }

    [[nodiscard]] bool isActivation(Position at) const
    {
        const NodeId node = m_draft.order[at];
        const std::string_view name = m_draft.facts.operation(node).name;
        return m_draft.graph.inputs(node).size() == 1 && contains(name, "elu");
    }

    [[nodiscard]] std::uint32_t kindAt(Position at) const { return m_draft.facts.kind(m_draft.order[at]); }

    const Draft& m_draft;
    const ModuleTree& m_modules;
    std::vector<ModuleId> m_labels;
    Column<ModuleId, Position> m_starts; ///< The first anchor of the latest call.
    Column<ModuleId, Ending> m_lastChildren;
};

} // namespace

void recoverModules(Draft& draft)
{
    std::vector<ModuleId> anchors = findAnchors(draft, draft.backwardStart);
    if (draft.modules.size() == 1)
        return;
    throwIfStopped(draft.stop);
    const std::vector<ModuleId> labels = GapFiller(draft, std::move(anchors)).run();
    for (Position at = 0; at < labels.size(); ++at)
        draft.moduleOf[draft.order[at]] = labels[at];
}

} // namespace fxlens::grouping
