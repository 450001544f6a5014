#pragma once

#include "core/settings/ShardingSettings.h"
#include "core/torch/dtensor/Mesh.h"

/// The parts of the sharding lens.
namespace fxlens::sharding {

/// A pattern of a plan, taken apart.
struct Key {
    enum class Kind : std::uint8_t {
        Tensor, ///< Inputs of the graph, or one computed node by its name.
        Use,    ///< `:use`: what an input becomes before anything reads it.
        Input,  ///< `:input`: the first tensor that a module takes.
        Output, ///< `:output`: the result of a module.
        Batch,  ///< BatchPattern.
    };

    std::string_view glob;
    Kind kind = Kind::Tensor;

    [[nodiscard]] static Key of(std::string_view pattern);
    [[nodiscard]] std::string pattern() const;
    [[nodiscard]] bool namesModules() const { return kind == Kind::Input || kind == Kind::Output; }
};

/// The pattern that is `S(0)` on the mesh dimensions along which each rank runs a batch of its own, under DDP or FSDP.
constexpr std::string_view BatchPattern = "*:batch";

/// A plan may have this many patterns and operator rules.
constexpr std::size_t MostRules = 20'000;

/// Each says what is wrong, or nothing.
[[nodiscard]] std::string meshError(std::span<const MeshDimension> mesh);
[[nodiscard]] std::string ruleError(const PlacementRule& rule, std::size_t meshDimensions);
[[nodiscard]] std::string ruleError(const OperatorRule& rule);
[[nodiscard]] std::string planError(const ShardingPlan& plan);

/// Reads `dp=2,tp=4`. Throws Error.
[[nodiscard]] std::vector<MeshDimension> parseMesh(std::string_view text);
/// Its name, or `dim 1` if it has none.
[[nodiscard]] std::string dimensionName(std::span<const MeshDimension> mesh, std::size_t index);
/// `dp 2 × tp 4`, with `?` for a size of 0.
[[nodiscard]] std::string meshText(std::span<const MeshDimension> mesh);
[[nodiscard]] dtensor::Mesh deviceMesh(std::span<const MeshDimension> mesh, std::int64_t devicesPerHost = 8);

/// The plan on another mesh. Placements follow their dimension's name, or its place if it was only renamed, and are
/// `R` on a new one. A strided shard that made room for later dimensions follows their sizes.
[[nodiscard]] ShardingPlan withMesh(ShardingPlan plan, const std::vector<MeshDimension>& mesh);
/// The plan with `rule` at its end, in place of any other with that pattern.
[[nodiscard]] ShardingPlan withRule(ShardingPlan plan, PlacementRule rule);

/// The number of shards that the mesh dimensions after `index` make of the tensor dimension that it shards.
[[nodiscard]] std::int64_t laterShards(dtensor::PlacementSpan placements, std::span<const MeshDimension> mesh,
                                       std::size_t index);

} // namespace fxlens::sharding
