#pragma once

#include "core/torch/inductor/Nest.h"

namespace fxlens::inductor {

struct Match {
    std::int64_t sharedBytes = 0;
    std::size_t commonLoops = 0; ///< 0 if the two become one nest, and otherwise the outer loops that they share.
};

/// Whether the loops and addresses of two nests let them be one kernel, and whether Inductor finds it worth while.
class Pairing
{
public:
    /// `nests` are the steps before any is fused.
    Pairing(Program& program, const Config& config, const Column<StepId, Nest>& nests);

    /// From now on, a pointwise nest on a GPU may have its loops reordered to suit the other.
    void allowReordering() { m_reorders = true; }
    /// A quick test that `match` assumes to have passed.
    [[nodiscard]] bool mayMatch(const Nest& first, const Nest& second) const;
    /// `feeds` says that the second needs the first.
    [[nodiscard]] std::optional<Match> match(const Nest& first, const Nest& second, bool feeds);

private:
    [[nodiscard]] bool haveSameLoops(const Nest& first, const Nest& second) const;
    [[nodiscard]] bool fitOneGrid(const Nest& first, const Nest& second) const;
    [[nodiscard]] std::size_t commonLoops(const Nest& first, const Nest& second) const;
    [[nodiscard]] bool agree(const Access& a, const Access& b, bool inAnyOrder);
    [[nodiscard]] std::optional<std::int64_t> sharedBytes(const Nest& first, const Nest& second);
    [[nodiscard]] bool raisesPeakMemory(const Nest& first, const Nest& second, std::int64_t saved) const;

    Program& m_program;
    const Config& m_config;
    Column<StorageId, std::uint32_t> m_userCounts;
    bool m_reorders = false;
};

/// How many bytes of its storage an access touches.
[[nodiscard]] std::int64_t bytesOf(const Program& program, const Access& access);

} // namespace fxlens::inductor
