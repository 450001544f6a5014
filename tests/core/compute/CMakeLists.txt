unset(FXLENS_HEADERS) # OpenMP changes the standard headers
fxlens_library(engine_check SOURCES EngineCheck.cpp StepCheck.cpp USES fxlens_compute)

set(CMAKE_UNITY_BUILD OFF) # the flags for Thrust are for one test alone
fxlens_tests(fxlens_engine_check)
add_test(NAME cuda_architectures COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/CudaArchitectures.cmake)

# The CUDA engine's own source, compiled by the C++ compiler for Thrust's OpenMP back end, or else its plain one.
find_path(FXLENS_THRUST thrust/device_vector.h PATHS /usr/local/cuda ENV CUDA_PATH PATH_SUFFIXES include/cccl include)
if(FXLENS_THRUST)
    target_sources(tst_thrust_on_host PRIVATE ThrustOnHost.cpp)
    target_compile_options(tst_thrust_on_host PRIVATE -fno-sanitize=null) # Thrust picks its system by a null reference
    target_include_directories(tst_thrust_on_host SYSTEM PRIVATE ${FXLENS_THRUST})
    find_package(OpenMP QUIET COMPONENTS CXX)
    if(OpenMP_CXX_FOUND)
        target_link_libraries(tst_thrust_on_host PRIVATE OpenMP::OpenMP_CXX)
        target_compile_definitions(tst_thrust_on_host PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_OMP)
        set_property(TEST thrust_on_host APPEND PROPERTY ENVIRONMENT OMP_NUM_THREADS=4 OMP_WAIT_POLICY=passive)
    else()
        target_compile_definitions(tst_thrust_on_host PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
    endif()
endif()
