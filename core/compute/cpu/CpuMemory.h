#pragma once

#include "core/compute/Engine.h"

namespace fxlens::compute {

/// The memory passes on the CPU, for one run.
class CpuMemory
{
public:
    /// Resolves the storages and puts their allocations and frees in order.
    explicit CpuMemory(SharedTensors tensors);

    [[nodiscard]] const SharedTensors& tensors() const { return m_tensors; }
    [[nodiscard]] const Lifetimes& lifetimes() const { return m_lifetimes; }
    [[nodiscard]] Peaks peaks(std::span<const std::int64_t> sizes, Index variantCount) const;

private:
    struct Storage {
        Index birth;
        Index end;
        Index size;
        Index group;
    };

    SharedTensors m_tensors;
    Lifetimes m_lifetimes;
    std::vector<Storage> m_storages; ///< By birth.
    std::vector<Index> m_changes;    ///< In order: twice the index of a size, plus one for a free.
    std::vector<Index> m_steps;      ///< The step of each change.
};

} // namespace fxlens::compute
