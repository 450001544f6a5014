#include "core/compute/cpu/CpuEngine.h"

#include "core/compute/cpu/CpuCycles.h"
#include "core/compute/cpu/CpuMemory.h"

#include <optional>

namespace fxlens::compute {
namespace {

class CpuEngine final : public Engine
{
public:
    [[nodiscard]] std::string_view name() const override { return "cpu"; }

    Components cyclicComponents(const Edges& edges) override { return cyclicComponentsOnCpu(edges); }

    DeviceUse deviceUse(const Edges& edges, std::span<const Index> devices, Index deviceCount) override
    {
        DeviceUse use{.nodeCounts = std::vector<Index>(deviceCount, 0)};
        for (const Index device : devices) {
            if (device != UnknownDevice)
                ++use.nodeCounts[device];
        }
        for (Index edge = 0; edge < edges.from.size(); ++edge) {
            const Index from = devices[edges.from[edge]];
            const Index to = devices[edges.to[edge]];
            if (from != to && from != UnknownDevice && to != UnknownDevice)
                use.crossingEdges.push_back(edge);
        }
        return use;
    }

    Lifetimes lifetimes(const SharedTensors& tensors) override { return memoryOf(tensors).lifetimes(); }

    Peaks peaks(const SharedTensors& tensors, std::span<const std::int64_t> sizes, Index variantCount) override
    {
        return memoryOf(tensors).peaks(sizes, variantCount);
    }

private:
    const CpuMemory& memoryOf(const SharedTensors& tensors)
    {
        if (!m_memory || m_memory->tensors() != tensors)
            m_memory.emplace(tensors);
        return *m_memory;
    }

    std::optional<CpuMemory> m_memory;
};

} // namespace

std::unique_ptr<Engine> makeCpuEngine()
{
    return std::make_unique<CpuEngine>();
}

} // namespace fxlens::compute
