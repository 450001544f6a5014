# Run with `cmake -P`. `cmake -E echo` stands in for an nvcc that lists the given GPUs.
cmake_minimum_required(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/../../../scripts/cmake/CudaArchitectures.cmake)

function(expect listed environment CMAKE_CUDA_ARCHITECTURES architectures code)
    set(ENV{CUDAARCHS} "${environment}")
    fxlens_choose_cuda_architectures("${CMAKE_COMMAND};-E;echo;${listed}\n")
    string(REGEX REPLACE ".*,code=" "" found "${FXLENS_CUDA_GENCODE}")
    if(NOT CMAKE_CUDA_ARCHITECTURES STREQUAL architectures OR NOT found STREQUAL code)
        message(SEND_ERROR "expected ${architectures} ${code}, not ${CMAKE_CUDA_ARCHITECTURES} ${found}")
    endif()
endfunction()

set(old "sm_75\nsm_80\nsm_90")
set(new "${old}\nsm_100\nsm_120")
expect(${old} "" "" "75-real;80-real;90-real;75-virtual" "[sm_75,sm_80,sm_90,compute_75]")
expect(${new} "" "" "75-real;80-real;90-real;100-real;120-real;75-virtual" "[sm_75,sm_80,sm_90,sm_100,sm_120,compute_75]")
expect(${new} "89;120" "" "89;120" "")
expect(${new} "120" "native" "native" "")
