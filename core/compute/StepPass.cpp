#include "core/compute/StepPass.h"

#include "core/compute/cpu/CpuStep.h"
#include "core/compute/cuda/CudaDevice.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <string>
#include <tuple>

namespace fxlens::compute {
namespace {

class AutoStepEngine final : public StepEngine
{
    template <typename Pass>
    auto run(Pass pass)
    {
        try {
            if (fallbackReason().empty())
                return pass(*m_cuda);
        } catch (const EngineError& error) {
            fallBack(error);
        }
        return pass(*m_cpu);
    }

public:
    AutoStepEngine(const std::function<std::unique_ptr<StepEngine>()>& startCuda, unsigned threads)
        : m_cpu(makeCpuStepEngine(threads))
    {
        try {
            m_cuda = startCuda();
        } catch (const EngineError& error) {
            fallBack(error);
        }
    }

    [[nodiscard]] std::string_view name() const override { return (fallbackReason().empty() ? m_cuda : m_cpu)->name(); }

    [[nodiscard]] std::string fallbackReason() const override
    {
        const std::scoped_lock lock(m_mutex);
        return m_fallbackReason;
    }

    std::vector<StepCost> costs(const SharedStep& step, const SharedChoices& choices, Load load) override
    {
        return run([&](StepEngine& engine) { return engine.costs(step, choices, load); });
    }

    std::vector<Sifted> sift(const Sieve& sieve) override
    {
        return run([&](StepEngine& engine) { return engine.sift(sieve); });
    }

private:
    void fallBack(const EngineError& error)
    {
        const std::scoped_lock lock(m_mutex);
        m_fallbackReason = error.what() + std::string("; using the CPU");
    }

    std::unique_ptr<StepEngine> m_cpu;
    std::unique_ptr<StepEngine> m_cuda;
    mutable std::mutex m_mutex;
    std::string m_fallbackReason;
};

/// Adds the choices in a cube of the grid, half by half.
void addCube(const ChoiceGrid& grid, std::size_t x, std::size_t y, std::size_t z, std::size_t side,
             std::vector<StepChoice>& choices)
{
    if (x >= grid.whole.size() || y >= grid.checkpointed.size() || z >= grid.gathered.size() ||
        grid.whole[x] > grid.checkpointed[std::min(y + side, grid.checkpointed.size()) - 1])
        return;
    if (side == 1) {
        choices.push_back(
            {.whole = grid.whole[x], .selective = grid.checkpointed[y] - grid.whole[x], .gathered = grid.gathered[z]});
        return;
    }
    const std::size_t half = side / 2;
    for (std::size_t corner = 0; corner < 8; ++corner)
        addCube(grid, x + corner / 2 % 2 * half, y + corner / 4 * half, z + corner % 2 * half, half, choices);
}

} // namespace

StepCost plainStepCost(const StepEvents& step, const StepChoice& choice)
{
    std::int64_t live = step.bytesAtStart.at(choice.batch);
    std::int64_t peak = live;
    std::int64_t now = 0;
    std::int64_t gathered = 0;
    std::int64_t reduced = 0;
    const auto run = [&](std::span<const StepEvent> events, bool first, bool last) {
        for (const StepEvent& event : events) {
            if (!happens(event, choice, first, last))
                continue;
            const std::int64_t amount = event.amount.at(choice.batch);
            switch (event.does) {
            case StepEvent::Does::Hold:
                peak = std::max(peak, live += amount);
                break;
            case StepEvent::Does::Work:
                now += std::max(amount, event.least.at(choice.batch));
                break;
            case StepEvent::Does::Exchange:
                now += amount;
                break;
            case StepEvent::Does::Gather:
                gathered = std::max({now, gathered, reduced}) + amount;
                break;
            case StepEvent::Does::Reduce:
                reduced = std::max({now, gathered, reduced}) + amount;
                break;
            case StepEvent::Does::AwaitGather:
                now = std::max(now, gathered);
                break;
            case StepEvent::Does::AwaitReduce:
                now = std::max(now, reduced);
                break;
            }
        }
        now = std::max({now, gathered, reduced});
    };
    const std::span events(step.events);
    for (std::int32_t pass = 0; pass < choice.passes; ++pass)
        run(events.first(step.update), pass == 0, pass == choice.passes - 1);
    run(events.subspan(step.update), choice.passes == 1, true);
    return {peak, now};
}

std::vector<StepCost> stepCosts(const StepEvents& step, std::span<const StepChoice> choices)
{
    const SharedStep folded = foldStep(step);
    const std::unique_ptr<StepEngine> engine = makeCpuStepEngine(1);
    std::vector<StepCost> costs;
    for (const StepChoice& choice : choices) {
        const auto alone = std::make_shared<const std::vector<StepChoice>>(1, choice);
        costs.push_back(engine->costs(folded, alone, {choice.batch, choice.passes}).front());
    }
    return costs;
}

std::vector<std::int32_t> ChoiceGrid::upTo(std::int32_t most)
{
    constexpr std::int32_t MostSteps = 128;
    std::vector<std::int32_t> values;
    for (std::int32_t value = 0; value < most; value += (most + MostSteps - 1) / MostSteps)
        values.push_back(value);
    values.push_back(most);
    return values;
}

SharedChoices choicesOf(const ChoiceGrid& grid)
{
    std::vector<StepChoice> choices;
    addCube(grid, 0, 0, 0, std::bit_ceil(std::max({grid.whole.size(), grid.checkpointed.size(), grid.gathered.size()})),
            choices);
    return std::make_shared<const std::vector<StepChoice>>(std::move(choices));
}

void keepFront(std::vector<Scored>& scored)
{
    std::ranges::sort(scored, {},
                      [](const Scored& each) { return std::tuple(each.cost.peakBytes, each.cost.ticks, each.choice); });
    std::size_t kept = 0;
    for (const Scored& each : scored) {
        if (kept == 0 || each.cost.ticks < scored[kept - 1].cost.ticks)
            scored[kept++] = each;
    }
    scored.resize(kept);
}

bool Sieve::narrows(std::size_t load) const
{
    constexpr std::int32_t KindsOfPass = 3;
    return load > 0 && loads[load].batch >= loads[load - 1].batch &&
           std::min(loads[load].passes, KindsOfPass) == std::min(loads[load - 1].passes, KindsOfPass);
}

std::unique_ptr<StepEngine> makeStepEngine(EngineChoice choice, unsigned threads)
{
    if (choice == EngineChoice::Auto)
        return makeAutoStepEngine(startCudaStepEngine, threads);
    return choice == EngineChoice::Cuda ? startCudaStepEngine() : makeCpuStepEngine(threads);
}

std::unique_ptr<StepEngine> makeAutoStepEngine(const std::function<std::unique_ptr<StepEngine>()>& startCuda,
                                               unsigned threads)
{
    return std::make_unique<AutoStepEngine>(startCuda, threads);
}

bool cudaIsSooner(double candidates, double loads, unsigned cores)
{
    // Seconds. docs/internals/gpu.md says which of these are measured.
    constexpr double OnOneCore = 100e-9;
    constexpr double OnCuda = 3e-9;
    constexpr double ForALoad = 500e-6;
    constexpr double StartUp = 0.4;
    return StartUp + loads * ForALoad + candidates * OnCuda < candidates * OnOneCore / cores;
}

} // namespace fxlens::compute
