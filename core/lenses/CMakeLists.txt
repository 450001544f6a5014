add_subdirectory(report)
add_subdirectory(fusion/inductor)
add_subdirectory(sharding/dtensor)

fxlens_library(lenses
    SOURCES
        Analysis.cpp
        Lenses.cpp
        EdgeList.cpp
        GraphCache.cpp
        PythonString.cpp
        cycles/CyclesLens.cpp
        cycles/MergeTrial.cpp
        devices/DeviceFindings.cpp
        devices/DeviceMap.cpp
        devices/DevicesLens.cpp
        devices/Transfers.cpp
    USES fxlens_report fxlens_compute fxlens_groups fxlens_settings)

add_subdirectory(memory)
add_subdirectory(sharding)
add_subdirectory(compat)
add_subdirectory(allowlist)
add_subdirectory(ranks)
add_subdirectory(fusion)
