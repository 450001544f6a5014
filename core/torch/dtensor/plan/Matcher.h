#pragma once

#include "core/torch/dtensor/plan/Inputs.h"
#include "core/torch/dtensor/plan/ModuleCalls.h"
#include "core/torch/dtensor/plan/NameIndex.h"
#include "core/torch/dtensor/plan/Plan.h"

namespace fxlens::sharding {

/// An index into a plan's `placements`.
using RuleId = Id<struct RuleTag>;

/// The rule that wins for each thing in one graph. It is invalid where none matches.
struct Matches {
    std::vector<RuleId> inputs; ///< These two go with `inputsOf`.
    std::vector<RuleId> uses;
    std::vector<RuleId> callInputs; ///< These two go with `moduleCallsOf`, or are empty if no rule names modules.
    std::vector<RuleId> callOutputs;
    std::map<NodeId, RuleId> nodes;     ///< Computed nodes.
    Column<RuleId, std::size_t> counts; ///< How many things each rule matches, whether or not it wins.
};

/// Finds what the patterns of plans match in one graph. A pattern that it has seen costs only its matches.
class Matcher
{
public:
    /// The one for the cache's graph.
    [[nodiscard]] static Matcher& of(GraphCache& cache);

    [[nodiscard]] Matches match(std::span<const PlacementRule> rules);
    /// Indices into `inputsOf`.
    [[nodiscard]] std::vector<std::uint32_t> findInputs(std::string_view glob) { return m_inputs.find(glob); }
    /// Indices into `moduleCallsOf`. `mlp` finds every forward call of it, `mlp@2` the second, and `backward.mlp`
    /// its part of the backward pass.
    [[nodiscard]] std::vector<std::uint32_t> findCalls(std::string_view glob);

private:
    explicit Matcher(GraphCache& cache);

    GraphCache& m_cache;
    NameIndex m_inputs;
    std::optional<NameIndex> m_calls; ///< Made on first use, since it needs the groups.
};

} // namespace fxlens::sharding
