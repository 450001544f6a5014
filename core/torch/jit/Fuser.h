#pragma once

#include "core/torch/jit/Program.h"

#include <stop_token>

namespace fxlens::fusion {

enum class JitFuser : std::uint8_t { TensorExpr, Old, NvFuser };

struct FuserOptions {
    JitFuser fuser = JitFuser::TensorExpr;
    bool onCpu = false;
    bool onGpu = true;
};

/// Why a fuser does not take each step, whatever its neighbours are: a static phrase, or nothing if it does.
[[nodiscard]] Column<StepId, std::string_view> findRefusals(const NodeFacts& facts, const Program& program,
                                                            const FuserOptions& options);

/// What a fuser makes of a program.
struct Grouping {
    /// For each step, the one that stands for its group, or itself if it stays alone.
    Column<StepId, StepId> units;
    /// By unit: whether it is a fused kernel.
    Column<StepId, bool> isKernel;
    /// By unit: it runs after the units with a lower number.
    Column<StepId, std::uint64_t> positions;
    /// For each step that no kernel computes, a static phrase that says why. A few such are in a kernel's unit.
    Column<StepId, std::string_view> reasons;
    /// Some merges between far steps were not tried, to keep the time linear.
    bool cutShort = false;
};

/// No merge makes a cycle. Throws Cancelled when stopped.
[[nodiscard]] Grouping runFuser(const NodeFacts& facts, const Program& program, const FuserOptions& options,
                                const std::stop_token& stop);

} // namespace fxlens::fusion
