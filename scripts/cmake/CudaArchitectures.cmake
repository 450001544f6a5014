# fxlens_choose_cuda_architectures(NVCC)
#
# Sets CMAKE_CUDA_ARCHITECTURES, unless the user did, from CUDAARCHS or else from what NVCC can compile for. In the last
# case it also sets FXLENS_CUDA_GENCODE, nvcc's flag that makes the same code from one PTX: CMake's own flags would run
# the front end, which takes most of the time, once for each GPU.
function(fxlens_choose_cuda_architectures nvcc)
    if(NOT "${CMAKE_CUDA_ARCHITECTURES}" STREQUAL "")
        return()
    elseif(NOT "$ENV{CUDAARCHS}" STREQUAL "")
        set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}" PARENT_SCOPE)
        return()
    endif()

    # Code for x.0 also runs on x.y. The driver compiles the PTX for any other GPU.
    set(numbers 75 80 90)
    execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE listed)
    foreach(number 100 120)
        if(listed MATCHES "sm_${number}(\n|$)")
            list(APPEND numbers ${number})
        endif()
    endforeach()
    list(JOIN numbers "-real;" real)
    list(JOIN numbers ",sm_" code)
    set(CMAKE_CUDA_ARCHITECTURES "${real}-real;75-virtual" PARENT_SCOPE)
    set(FXLENS_CUDA_GENCODE "--generate-code=arch=compute_75,code=[sm_${code},compute_75]" PARENT_SCOPE)
endfunction()
