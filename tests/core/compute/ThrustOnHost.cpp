// The CUDA engine as plain C++. Its factory gets another name, since the program's own may be linked too.
#define makeThrustEngine makeThrustEngineOnHost
#include "core/compute/cuda/ThrustEngine.cu"
