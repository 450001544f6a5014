#pragma once

#include "core/lenses/Lenses.h"
#include "core/torch/ops/Syncs.h"
#include "core/torch/ops/Transfers.h"

namespace fxlens {

struct DevicesResult final : LensResult {
    explicit DevicesResult(DeviceMap map)
        : devices(std::move(map))
    {
    }

    DeviceMap devices;
    std::vector<compute::Index> nodeCounts; ///< For each of `devices.names()`.
    std::vector<Transfer> transfers;        ///< In file order.
    std::vector<NodeId> syncs;              ///< Likewise.
    std::vector<NodeId> mixedInputs;        ///< Nodes that take tensors on several devices without being transfers.

    void writeJson(const Graph& graph, Json& object) const override;
};

/// Finds each node's device, the transfers, the host syncs, and CPU work in the middle of a GPU graph.
[[nodiscard]] Report runDevicesLens(const LensInput& input);
[[nodiscard]] Lens devicesRow();

/// Puts a result into words, warnings first. What one source line does in every layer is one finding.
[[nodiscard]] std::vector<Finding> deviceFindings(const Graph& graph, const Operators& operators,
                                                  const DevicesResult& result, std::span<const Sync> syncs);

} // namespace fxlens
