#pragma once

#include "core/torch/dtensor/plan/Matcher.h"

namespace fxlens::sharding {

/// What a plan uses one mesh dimension for.
enum class Parallelism : std::uint8_t {
    Ddp,   ///< Each rank runs a batch of its own on a copy of the parameters.
    Fsdp,  ///< The same, but parameters are sharded until they are used.
    Model, ///< The ranks work on one batch together, through DTensors.
};

/// For each mesh dimension of a valid plan, whether its `*:batch` key says that ranks have batches of their own.
[[nodiscard]] std::vector<bool> batchDimensions(const ShardingPlan& plan);

/// For each mesh dimension of a valid plan. Beside those of `*:batch`, it is data parallel if parameters are whole
/// at their use and nothing else but the batch is sharded.
[[nodiscard]] std::vector<Parallelism> parallelismOf(const ShardingPlan& plan, const Matches& matches,
                                                     std::span<const Input> inputs);
/// Without a graph, a pattern that is one plain word is taken to name an argument, and the others parameters.
[[nodiscard]] std::vector<Parallelism> parallelismOf(const ShardingPlan& plan);

} // namespace fxlens::sharding
