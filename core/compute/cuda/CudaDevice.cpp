#include "core/compute/cuda/CudaDevice.h"

#include "core/compute/cuda/ThrustEngine.h"

#include <cuda_runtime_api.h>
#include <string>

namespace fxlens::compute {

std::unique_ptr<Engine> startCudaEngine()
{
    int driverVersion = 0;
    if (cudaDriverGetVersion(&driverVersion) != cudaSuccess || driverVersion == 0)
        throw EngineError("the CUDA engine cannot start: no NVIDIA driver is installed");
    if (const cudaError_t status = cudaSetDevice(0); status != cudaSuccess)
        throw EngineError(std::string("the CUDA engine cannot start: ") + cudaGetErrorString(status));
    return makeThrustEngine();
}

} // namespace fxlens::compute
