#include "core/compute/cuda/CudaDevice.h"

namespace fxlens::compute {

std::unique_ptr<Engine> startCudaEngine()
{
    throw EngineError("the CUDA engine cannot start: this fxlens was built without CUDA");
}

} // namespace fxlens::compute
