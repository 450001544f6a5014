cmake_minimum_required(VERSION 3.22)
# The version stands in the Python package's project file, which must do without the rest of the tree.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS resources/python/pyproject.toml)
file(STRINGS resources/python/pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version ${version})
project(fxlens VERSION ${version} LANGUAGES CXX)

option(FXLENS_CUDA "Build the CUDA engine when nvcc is found" ON)
set(FXLENS_SANITIZE "" CACHE STRING "What to give to -fsanitize=, such as address,undefined")

set(THREADS_PREFER_PTHREAD_FLAG ON) # as Qt sets it later, which would change the flags at the second configuring
include(scripts/cmake/Toolchain.cmake)
include(scripts/cmake/Cuda.cmake)
include(scripts/cmake/Targets.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Svg Test)
pkg_check_modules(Cgraph REQUIRED IMPORTED_TARGET libcgraph)

add_subdirectory(resources/rules)
include_directories(${PROJECT_BINARY_DIR})
add_subdirectory(core)
add_subdirectory(ui)
add_subdirectory(app)
include(scripts/cmake/Install.cmake)

if(NOT SKBUILD)
    enable_testing()
    add_subdirectory(tests)
endif()
