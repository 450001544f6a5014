#include "core/torch/dtensor/plan/Parallelism.h"

#include "core/base/Text.h"

namespace fxlens::sharding {
namespace {

using dtensor::Placement;

Placement placementOf(const PlacementRule& rule, std::size_t dim)
{
    return *dtensor::parsePlacement(rule.placements[dim]);
}

/// What a plan does along one mesh dimension.
struct Evidence {
    bool shardsBatch = false;
    bool storesShards = false;
    bool computesOnParts = false;

    void addArgument(Placement placement)
    {
        shardsBatch |= placement == Placement::shard(0);
        computesOnParts |= placement != Placement::shard(0) && !placement.isReplicate();
    }

    void addParameter(Placement stored, Placement used)
    {
        storesShards |= stored.isSharded();
        computesOnParts |= !used.isReplicate() || stored.isPartial();
    }
};

template <typename Gather>
std::vector<Parallelism> judge(const ShardingPlan& plan, const Gather& gather)
{
    std::vector<Parallelism> uses;
    for (const bool isBatch : batchDimensions(plan)) {
        const std::size_t dim = uses.size();
        Evidence evidence = gather(dim);
        for (const PlacementRule& rule : plan.placements) {
            if (Key::of(rule.pattern).namesModules() && !evidence.shardsBatch)
                evidence.computesOnParts |= !placementOf(rule, dim).isReplicate();
        }
        uses.push_back(evidence.computesOnParts && !isBatch ? Parallelism::Model
                       : evidence.storesShards              ? Parallelism::Fsdp
                                                            : Parallelism::Ddp);
    }
    return uses;
}

} // namespace

std::vector<bool> batchDimensions(const ShardingPlan& plan)
{
    std::vector<bool> dimensions(plan.mesh.size());
    for (const PlacementRule& rule : plan.placements) {
        for (std::size_t dim = 0; rule.pattern == BatchPattern && dim < dimensions.size(); ++dim)
            dimensions[dim] = placementOf(rule, dim).isSharded();
    }
    return dimensions;
}

std::vector<Parallelism> parallelismOf(const ShardingPlan& plan, const Matches& matches, std::span<const Input> inputs)
{
    return judge(plan, [&](std::size_t dim) {
        const auto given = [&](RuleId rule, Placement otherwise) {
            return rule.valid() ? placementOf(plan.placements[rule.index], dim) : otherwise;
        };
        Evidence evidence;
        for (std::size_t index = 0; index < inputs.size(); ++index) {
            const Placement stored = given(matches.inputs[index], Placement::replicate());
            if (inputs[index].role == Input::Role::Data)
                evidence.addArgument(stored);
            else
                evidence.addParameter(stored, given(matches.uses[index], stored));
        }
        return evidence;
    });
}

std::vector<Parallelism> parallelismOf(const ShardingPlan& plan)
{
    return judge(plan, [&](std::size_t dim) {
        bool hasUses = false;
        bool usesParts = false;
        for (const PlacementRule& rule : plan.placements) {
            const bool isUse = Key::of(rule.pattern).kind == Key::Kind::Use;
            hasUses |= isUse;
            usesParts |= isUse && !placementOf(rule, dim).isReplicate();
        }
        Evidence evidence;
        for (const PlacementRule& rule : plan.placements) {
            const std::string& glob = rule.pattern;
            if (Key::of(glob).kind != Key::Kind::Tensor)
                continue;
            const Placement stored = placementOf(rule, dim);
            if (glob.find_first_of(".*?[") == glob.npos && !contains(glob, "weight") && !contains(glob, "bias") &&
                !glob.starts_with("p_"))
                evidence.addArgument(stored);
            else
                evidence.addParameter(stored, hasUses && !usesParts ? Placement::replicate() : stored);
        }
        return evidence;
    });
}

} // namespace fxlens::sharding
