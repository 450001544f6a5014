#include "core/torch/dtensor/plan/Plan.h"

#include "core/base/Error.h"
#include "core/torch/dtensor/Propagator.h"

#include <algorithm>
#include <array>

namespace fxlens::sharding {
namespace {

/// In the order of Key::Kind.
constexpr std::array<std::string_view, 5> Suffixes{"", ":use", ":input", ":output", ":batch"};

/// For each dimension of `to`, the one of `from` that it stands for.
std::vector<std::optional<std::size_t>> counterparts(std::span<const MeshDimension> from,
                                                     std::span<const MeshDimension> to)
{
    const auto find = [](std::span<const MeshDimension> mesh, const std::string& name) -> std::optional<std::size_t> {
        const auto found = std::ranges::find(mesh, name, &MeshDimension::name);
        return name.empty() || found == mesh.end() ? std::nullopt : std::optional(found - mesh.begin());
    };
    std::vector<std::optional<std::size_t>> indices;
    for (const MeshDimension& dimension : to) {
        const std::size_t place = indices.size();
        const auto named = find(from, dimension.name);
        const bool renamed = !named && place < from.size() && !find(to, from[place].name);
        indices.push_back(renamed ? place : named);
    }
    return indices;
}

} // namespace

Key Key::of(std::string_view pattern)
{
    for (std::size_t kind = 1; kind < Suffixes.size(); ++kind) {
        if (pattern.ends_with(Suffixes[kind]))
            return {pattern.substr(0, pattern.size() - Suffixes[kind].size()), static_cast<Kind>(kind)};
    }
    return {pattern};
}

std::string Key::pattern() const
{
    return concat(glob, Suffixes[static_cast<std::size_t>(kind)]);
}

std::string meshError(std::span<const MeshDimension> mesh)
{
    using dtensor::Mesh;
    if (mesh.empty() || mesh.size() > Mesh::MaxDimensions)
        return concat("a mesh has from 1 to ", std::to_string(Mesh::MaxDimensions), " dimensions");
    for (std::size_t index = 0; index < mesh.size(); ++index) {
        const auto& [name, size] = mesh[index];
        if (size < 1)
            return concat("the size of mesh dimension '", dimensionName(mesh, index), "' must be at least 1");
        if (!name.empty() && std::ranges::count(mesh, name, &MeshDimension::name) > 1)
            return concat("two mesh dimensions are called '", name, "'");
    }
    return deviceMesh(mesh).isValid() ? "" : concat("a mesh has at most ", withCommas(Mesh::MaxRanks), " ranks");
}

std::string ruleError(const PlacementRule& rule, std::size_t meshDimensions)
{
    constexpr std::size_t LongestPattern = 4096;
    const auto about = [&](const std::string& cause) { return concat("'", elided(rule.pattern, 80), "' ", cause); };
    if (rule.pattern.empty())
        return "a pattern is empty";
    if (rule.pattern.size() > LongestPattern)
        return about(concat("is longer than ", withCommas(LongestPattern), " bytes"));
    if (Key::of(rule.pattern).kind == Key::Kind::Batch && rule.pattern != BatchPattern)
        return about(concat("must be written ", BatchPattern));
    if (rule.placements.size() != meshDimensions)
        return about(concat("has ", counted(rule.placements.size(), "placement"), ", but the mesh has ",
                            counted(meshDimensions, "dimension")));
    for (const std::string& text : rule.placements) {
        if (!dtensor::parsePlacement(text))
            return about(concat("has the placement '", elided(text, 40), "'; write R, S(0), P(sum) or _S(0, 2)"));
    }
    return {};
}

std::string ruleError(const OperatorRule& rule)
{
    if (rule.target.empty())
        return "a rule names no operator";
    const std::string cause = dtensor::equationError(rule.equation);
    return cause.empty() ? cause : concat("the rule for '", elided(rule.target, 80), "' is not valid: ", cause);
}

std::string planError(const ShardingPlan& plan)
{
    std::string error = meshError(plan.mesh);
    if (plan.devicesPerHost < 1)
        error = "a host has at least 1 device";
    if (plan.placements.size() + plan.rules.size() > MostRules)
        error = concat("there are more than ", withCommas(MostRules), " patterns and rules, which is the limit");
    for (auto rule = plan.placements.begin(); rule != plan.placements.end() && error.empty(); ++rule)
        error = ruleError(*rule, plan.mesh.size());
    for (auto rule = plan.rules.begin(); rule != plan.rules.end() && error.empty(); ++rule)
        error = ruleError(*rule);
    return error;
}

std::vector<MeshDimension> parseMesh(std::string_view text)
{
    std::vector<MeshDimension> mesh;
    for (const std::string_view part : split(text, ',')) {
        const std::size_t equals = part.rfind('=');
        const auto size = toInteger(trimmed(afterLast(part, '=')));
        if (!size)
            throw Error("it must be like dp=2,tp=4");
        mesh.push_back({std::string(equals == part.npos ? "" : trimmed(part.substr(0, equals))), *size});
    }
    if (const std::string error = meshError(mesh); !error.empty())
        throw Error(error);
    return mesh;
}

std::string dimensionName(std::span<const MeshDimension> mesh, std::size_t index)
{
    return index < mesh.size() && !mesh[index].name.empty() ? mesh[index].name : "dim " + std::to_string(index);
}

std::string meshText(std::span<const MeshDimension> mesh)
{
    std::vector<std::string> parts;
    for (const auto& [name, size] : mesh)
        parts.push_back(concat(name, name.empty() ? "" : " ", size > 0 ? std::to_string(size) : "?"));
    return join(parts, " × ");
}

dtensor::Mesh deviceMesh(std::span<const MeshDimension> mesh, std::int64_t devicesPerHost)
{
    dtensor::Mesh devices{.devicesPerHost = devicesPerHost};
    for (const MeshDimension& dimension : mesh)
        devices.sizes.push_back(dimension.size);
    return devices;
}

std::int64_t laterShards(dtensor::PlacementSpan placements, std::span<const MeshDimension> mesh, std::size_t index)
{
    std::int64_t count = 1;
    for (std::size_t later = index + 1; later < placements.size(); ++later)
        count *= placements[later].shards(placements[index].dim) ? mesh[later].size : 1;
    return count;
}

ShardingPlan withMesh(ShardingPlan plan, const std::vector<MeshDimension>& mesh)
{
    using dtensor::Placement;
    const auto sources = counterparts(plan.mesh, mesh);
    for (PlacementRule& rule : plan.placements) {
        const auto before = dtensor::parsePlacements(rule.placements);
        if (!before || before->size() != plan.mesh.size())
            continue;
        dtensor::Placements after;
        for (const auto source : sources)
            after.push_back(source ? (*before)[*source] : Placement::replicate());
        for (std::size_t index = 0; index < after.size(); ++index) {
            const Placement old = after[index];
            if (old.isStrided() && old.splitFactor == laterShards(*before, plan.mesh, *sources[index])) {
                const std::int64_t factor = laterShards(after, mesh, index);
                after[index] = factor > 1 ? Placement::strided(old.dim, factor) : Placement::shard(old.dim);
            }
        }
        rule.placements = dtensor::placementTexts(after);
    }
    plan.mesh = mesh;
    return plan;
}

ShardingPlan withRule(ShardingPlan plan, PlacementRule rule)
{
    std::erase_if(plan.placements, [&](const PlacementRule& other) { return other.pattern == rule.pattern; });
    plan.placements.push_back(std::move(rule));
    return plan;
}

} // namespace fxlens::sharding
