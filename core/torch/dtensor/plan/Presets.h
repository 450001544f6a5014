#pragma once

#include "core/groups/GraphCache.h"
#include "core/settings/ShardingSettings.h"

#include <array>

namespace fxlens::sharding {

enum class Preset : std::uint8_t { Data, Fsdp, Tensor, Sequence };

struct PresetName {
    Preset preset;
    std::string_view id; ///< On the command line.
    std::string_view title;
    std::string_view dimension; ///< What its mesh dimension is usually called.
};

constexpr std::array<PresetName, 4> PresetNames{{{Preset::Data, "dp", "Data Parallel", "dp"},
                                                 {Preset::Fsdp, "fsdp", "FSDP", "dp"},
                                                 {Preset::Tensor, "tp", "Tensor Parallel", "tp"},
                                                 {Preset::Sequence, "sp", "Tensor and Sequence Parallel", "tp"}}};

struct PresetResult {
    ShardingPlan plan;
    std::string note; ///< A sentence on what it had to leave out. Usually empty.
};

/// The plan with the placements on one mesh dimension replaced by a preset's, in as few patterns as say it. What it
/// gives on the other dimensions stays. Throws Error if the graph lacks the names that the preset goes by.
[[nodiscard]] PresetResult withPreset(const ShardingPlan& plan, Preset preset, std::size_t dimension,
                                      GraphCache& cache);

/// The mesh dimension that a preset is meant for: the one with its name or the usual name, else the only one.
[[nodiscard]] std::optional<std::size_t> usualDimension(std::span<const MeshDimension> mesh, Preset preset);

} // namespace fxlens::sharding
