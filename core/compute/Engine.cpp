#include "core/compute/Engine.h"

#include "core/compute/AutoEngine.h"
#include "core/compute/cpu/CpuEngine.h"
#include "core/compute/cuda/CudaDevice.h"

#include <atomic>

namespace fxlens::compute {

std::uint64_t newEdgesKey()
{
    static std::atomic<std::uint64_t> last = 0;
    return ++last;
}

std::unique_ptr<Engine> makeEngine(EngineChoice choice)
{
    if (choice == EngineChoice::Auto)
        return makeAutoEngine(startCudaEngine);
    return choice == EngineChoice::Cuda ? startCudaEngine() : makeCpuEngine();
}

} // namespace fxlens::compute
