#include "core/workspace/ShardingSection.h"

#include "core/torch/dtensor/plan/Plan.h"
#include "core/workspace/ReadFields.h"
#include "core/workspace/WriteFields.h"

namespace fxlens {
namespace {

ShardingPlan planFrom(const nlohmann::json& object)
{
    using namespace reading;
    ShardingPlan plan;
    for (const Parsed& item : list(object, "mesh"))
        plan.mesh.push_back({text(item, "name"), required<std::int64_t>(item, "size")});
    for (const Parsed& item : list(object, "placements"))
        plan.placements.push_back({text(item, "pattern"), required<std::vector<std::string>>(item, "placements")});
    for (const Parsed& item : list(object, "rules"))
        plan.rules.push_back({text(item, "operator"), text(item, "equation")});
    plan.devicesPerHost = optional<std::int64_t>(object, "devices_per_host").value_or(plan.devicesPerHost);
    if (const std::string error = plan == ShardingPlan() ? "" : sharding::planError(plan); !error.empty())
        throw Error("in the sharding plan, " + error);
    return plan;
}

nlohmann::ordered_json planJson(const ShardingPlan& plan)
{
    using namespace writing;
    Json mesh;
    for (const auto& [name, size] : plan.mesh)
        mesh.push_back({{"name", name}, {"size", size}});
    Json placements;
    for (const PlacementRule& rule : plan.placements)
        placements.push_back({{"pattern", rule.pattern}, {"placements", rule.placements}});
    Json rules;
    for (const auto& [target, equation] : plan.rules)
        rules.push_back({{"operator", target}, {"equation", equation}});
    const bool usualHosts = plan.devicesPerHost == ShardingPlan().devicesPerHost;
    return tidied({{"mesh", mesh},
                   {"devices_per_host", usualHosts ? Json() : Json(plan.devicesPerHost)},
                   {"placements", placements},
                   {"rules", rules}});
}

} // namespace

ShardingSettings shardingFrom(const nlohmann::json& object)
{
    return {planFrom(reading::part(object, "plan")),
            object.contains("pinned") ? std::optional(planFrom(reading::part(object, "pinned"))) : std::nullopt};
}

nlohmann::ordered_json shardingJson(const ShardingSettings& settings)
{
    nlohmann::ordered_json object = writing::tidied({{"plan", planJson(settings.plan)}});
    if (settings.pinned)
        object["pinned"] = planJson(*settings.pinned);
    return object;
}

} // namespace fxlens
