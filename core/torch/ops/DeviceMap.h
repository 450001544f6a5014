#pragma once

#include "core/compute/Engine.h"
#include "core/graph/Catalogue.h"

namespace fxlens {

/// The device of each node's first tensor.
///
/// It is what the file prints, or else what follows for certain from the arguments that name a device and from
/// PyTorch's own operators keeping the device of their inputs. All else stays unknown.
/// A device without an index is the program's current one. It gets an index where the graph shows which that is.
class DeviceMap
{
public:
    DeviceMap(const Graph& graph, const Operators& operators);

    /// `cpu`, `cuda:0` and so on; empty if unknown.
    [[nodiscard]] std::string_view deviceOf(NodeId node) const;
    [[nodiscard]] bool onCpu(NodeId node) const { return deviceOf(node) == "cpu"; }
    /// On a device that runs apart from the host: neither the CPU nor `meta`.
    [[nodiscard]] bool onAccelerator(NodeId node) const;

    /// Every device that anything in the graph names, in order of appearance.
    [[nodiscard]] const std::vector<std::string>& names() const { return m_names; }
    /// For each node, an index into `names()` or compute::UnknownDevice.
    [[nodiscard]] std::span<const compute::Index> indices() const { return m_indices; }
    /// Whether the file annotates any result with its device.
    [[nodiscard]] bool printed() const { return m_printed; }
    [[nodiscard]] bool usesNonCpu() const;

private:
    compute::Index indexOf(std::string_view device);
    void placeCurrentDevices(const Graph& graph, const Operators& operators);
    compute::Index printedDevice(const Graph& graph, NodeId node);
    compute::Index namedDevice(const Graph& graph, NodeId node, const Operator& op);
    [[nodiscard]] compute::Index inheritedDevice(const Graph& graph, NodeId node, const Operator& op) const;

    std::vector<std::string> m_names;
    std::map<std::string, compute::Index, std::less<>> m_indexByName;
    std::map<compute::Index, compute::Index> m_current; ///< From a device without an index to what it turned out to be.
    Column<NodeId, compute::Index> m_indices;
    bool m_printed = false;
};

/// The argument that a conversion or a scalar read takes its data from. Invalid if that is not a node.
[[nodiscard]] NodeId firstOperand(const Graph& graph, NodeId node);

} // namespace fxlens
