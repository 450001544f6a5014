#pragma once

#include "core/graph/Document.h"
#include "core/torch/ops/DeviceMap.h"

namespace fxlens {

/// Why the host waits for a device.
enum class SyncCause : std::uint8_t {
    Copy,     ///< A blocking copy to the host or from it.
    HostData, ///< Numbers or indices that are on the host reach the device by such a copy.
    Read,     ///< It needs the value of a tensor.
    Size,     ///< The size of the result depends on the data.
    Check,    ///< The operator itself looks at values on the host, as linalg does to raise its errors.
    Branch,   ///< A value decides what runs next.
    Request,  ///< The program asks for it.
};

struct Sync {
    NodeId node;
    SyncCause cause;
    std::string device; ///< Empty if unknown.
};

/// The nodes of a graph at which the host waits until a device has finished its work, in order, as PyTorch's eager
/// CUDA operators do. A node whose devices are not known is not among them. Linear in the graph.
[[nodiscard]] std::vector<Sync> findSyncs(const Document& document, std::size_t graphIndex, const Operators& operators,
                                          const DeviceMap& devices);

} // namespace fxlens
