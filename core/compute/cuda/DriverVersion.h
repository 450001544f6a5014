#pragma once

#include <string>

namespace fxlens::compute {

/// Why a driver cannot run a program built with this CUDA runtime; empty if it can. Both are numbered as CUDA does it,
/// 12080 for 12.8. NVIDIA's CUDA Compatibility guide has the drivers: any of a major release runs all of that release.
[[nodiscard]] inline std::string driverProblem(int driverVersion, int runtimeVersion)
{
    const int major = runtimeVersion / 1000;
    if (driverVersion / 1000 >= major)
        return {};
    const std::string needed = major == 12 ? "driver 525 or later" : major == 13 ? "driver 580 or later" : "its driver";
    const std::string found = driverVersion == 0
                                  ? "no NVIDIA driver is installed"
                                  : "the NVIDIA driver is for CUDA " + std::to_string(driverVersion / 1000) + "." +
                                        std::to_string(driverVersion % 1000 / 10);
    return found + "; this build has CUDA " + std::to_string(major) + ", which needs " + needed;
}

} // namespace fxlens::compute
