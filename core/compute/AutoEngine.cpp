#include "core/compute/AutoEngine.h"

#include "core/compute/cpu/CpuEngine.h"

#include <string>

namespace fxlens::compute {
namespace {

class AutoEngine final : public Engine
{
    template <typename Pass>
    auto run(std::size_t work, Pass pass)
    {
        if (work >= m_threshold && m_fallbackReason.empty()) {
            try {
                if (!m_cuda)
                    m_cuda = m_startCuda();
                return pass(*m_cuda);
            } catch (const EngineError& error) {
                m_fallbackReason = error.what() + std::string("; using the CPU");
                m_cuda.reset();
            }
        }
        return pass(*m_cpu);
    }

public:
    AutoEngine(std::function<std::unique_ptr<Engine>()> startCuda, std::size_t threshold)
        : m_startCuda(std::move(startCuda))
        , m_threshold(threshold)
    {
    }

    [[nodiscard]] std::string_view name() const override { return (m_cuda ? m_cuda : m_cpu)->name(); }
    [[nodiscard]] std::string_view fallbackReason() const override { return m_fallbackReason; }

    Components cyclicComponents(const Edges& edges) override
    {
        return run(edges.from.size(), [&](Engine& engine) { return engine.cyclicComponents(edges); });
    }

    DeviceUse deviceUse(const Edges& edges, std::span<const Index> devices, Index deviceCount) override
    {
        return run(edges.from.size(), [&](Engine& engine) { return engine.deviceUse(edges, devices, deviceCount); });
    }

    Lifetimes lifetimes(const SharedTensors& tensors) override
    {
        return run(tensors->bases.size(), [&](Engine& engine) { return engine.lifetimes(tensors); });
    }

    Peaks peaks(const SharedTensors& tensors, std::span<const std::int64_t> sizes, Index variantCount) override
    {
        return run(tensors->bases.size() * variantCount,
                   [&](Engine& engine) { return engine.peaks(tensors, sizes, variantCount); });
    }

private:
    std::function<std::unique_ptr<Engine>()> m_startCuda;
    std::size_t m_threshold;
    std::unique_ptr<Engine> m_cpu = makeCpuEngine();
    std::unique_ptr<Engine> m_cuda;
    std::string m_fallbackReason;
};

} // namespace

std::unique_ptr<Engine> makeAutoEngine(std::function<std::unique_ptr<Engine>()> startCuda, std::size_t threshold)
{
    return std::make_unique<AutoEngine>(std::move(startCuda), threshold);
}

} // namespace fxlens::compute
