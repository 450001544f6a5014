# Compiler settings shared by the program and by the stand-alone GPU check.

# The program's time goes into the core and the painter. Widgets, workspaces, the command line and tests take this,
# which compiles much faster.
set(FXLENS_LIGHT_OPTIMISATION $<$<CONFIG:Release>:-O1>)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# Most of a small source's time goes into system headers, so the sources of a target are compiled as one. Names in their
# unnamed namespaces must therefore differ.
option(CMAKE_UNITY_BUILD "Compile each target as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
get_filename_component(FXLENS_ROOT ${CMAKE_CURRENT_LIST_DIR}/../.. ABSOLUTE)
include_directories(${FXLENS_ROOT})

# Aggregates are filled with designated initializers, and the rest keeps its default.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")
# g++ 12 warns wrongly about overlapping copies inside std::string (GCC bug 105651).
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>)
add_link_options(LINKER:--as-needed)

find_program(FXLENS_CCACHE ccache)
if(FXLENS_CCACHE)
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${FXLENS_CCACHE}) # or it skips precompiled headers
    set(CMAKE_CUDA_COMPILER_LAUNCHER ${FXLENS_CCACHE})
endif()

if(FXLENS_SANITIZE)
    add_compile_options(-fsanitize=${FXLENS_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_compile_definitions(_GLIBCXX_ASSERTIONS)
    add_link_options(-fsanitize=${FXLENS_SANITIZE})
endif()

# With the compiler's macros defined, the moc of Qt 6.4 reads <concepts> and cannot parse it.
set(CMAKE_AUTOMOC_COMPILER_PREDEFINES OFF)
# moc needs nothing that is built, so no target has to wait for the libraries that it uses.
set(CMAKE_AUTOGEN_ORIGIN_DEPENDS OFF)
