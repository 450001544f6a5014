#include "core/lenses/sharding/ShardingLens.h"

#include <algorithm>

namespace fxlens::sharding {
namespace {

using dtensor::Placement;

class StyleFinder
{
public:
    StyleFinder(const ShardingPlan& plan, const Propagation& run, std::size_t meshDim, GraphCache& cache)
        : m_plan(plan)
        , m_run(run)
        , m_meshDim(meshDim)
        , m_cache(cache)
        , m_matcher(Matcher::of(cache))
        , m_inputs(inputsOf(cache))
    {
    }

    std::optional<ParallelStyle> styleFor(RuleId rule)
    {
        const std::string& pattern = m_plan.placements[rule.index].pattern;
        constexpr std::string_view Weight = ".weight";
        const auto weights = pattern.ends_with(Weight) ? m_matcher.findInputs(pattern) : std::vector<std::uint32_t>();
        if (weights.empty())
            return std::nullopt;
        const Input& first = m_inputs[weights.front()];
        const Placement cut = placementOf(m_run.placed[first.node]);
        const bool isEmbedding = first.layer == Input::Layer::Embedding;
        const auto isAlike = [&](std::uint32_t index) {
            return m_run.matches.inputs[index] == rule && m_inputs[index].layer == first.layer;
        };
        if (!cut.isPlainShard() || (!isEmbedding && first.layer != Input::Layer::Linear) ||
            !std::ranges::all_of(weights, isAlike))
            return std::nullopt;

        ParallelStyle style{pattern.substr(0, pattern.size() - Weight.size()), (cut.dim == 0) == isEmbedding,
                            isEmbedding};
        for (const std::uint32_t bias : m_matcher.findInputs(style.modules + ".bias")) {
            if (placementOf(m_run.placed[m_inputs[bias].node]) !=
                (style.byRow ? Placement::replicate() : Placement::shard(0)))
                return std::nullopt;
        }
        const auto output = commonOutput(style.modules);
        if (!output || output->isPartial() || output->isStrided())
            return std::nullopt;
        style.output = *output;
        return style;
    }

private:
    /// What is not known counts as partial, which no style gives.
    [[nodiscard]] Placement placementOf(SpecId id) const
    {
        return m_run.specs[id].isPlaced() ? m_run.specs[id].placements[m_meshDim] : Placement::partial();
    }

    /// How the modules' results leave them, with the last dimension as -1.
    std::optional<Placement> commonOutput(const std::string& modules)
    {
        std::optional<Placement> common;
        for (const std::uint32_t call : m_matcher.findCalls(modules)) {
            const NodeId node = moduleCallsOf(m_cache)[call].output;
            const Value* value = node.valid() ? m_cache.graph().output(node) : nullptr;
            if (!value || !value->shape)
                return std::nullopt;
            const RuleId rule = m_run.matches.callOutputs.empty() ? RuleId() : m_run.matches.callOutputs[call];
            Placement output = rule.valid()
                                   ? *dtensor::parsePlacement(m_plan.placements[rule.index].placements[m_meshDim])
                                   : placementOf(m_run.computed[node]);
            if (output.isSharded() && output.dim + 1 == std::ssize(*value->shape))
                output.dim = -1;
            if (std::exchange(common, output).value_or(output) != output)
                return std::nullopt;
        }
        return common;
    }

    const ShardingPlan& m_plan;
    const Propagation& m_run;
    std::size_t m_meshDim;
    GraphCache& m_cache;
    Matcher& m_matcher;
    const std::vector<Input>& m_inputs;
};

} // namespace

std::vector<ParallelStyle> stylesOf(const ShardingPlan& plan, const ShardingResult& result, GraphCache& cache)
{
    const std::vector<Parallelism>& uses = result.parallelism;
    if (std::ranges::count(uses, Parallelism::Model) != 1)
        return {};
    std::vector<ParallelStyle> styles;
    const auto meshDim = static_cast<std::size_t>(std::ranges::find(uses, Parallelism::Model) - uses.begin());
    StyleFinder finder(plan, result.run, meshDim, cache);
    for (const RuleId rule : result.run.matches.counts.ids()) {
        if (auto style = finder.styleFor(rule))
            styles.push_back(std::move(*style));
    }
    return styles;
}

} // namespace fxlens::sharding
