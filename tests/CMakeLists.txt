add_custom_target(core_tests)

add_subdirectory(support)
add_subdirectory(core)
add_subdirectory(ui)
add_subdirectory(app)
add_subdirectory(bench)
add_subdirectory(python)
add_subdirectory(shared)

option(FXLENS_FUZZ "Build the libFuzzer targets; the fuzz preset sets the compiler and flags for them" OFF)
if(FXLENS_FUZZ)
    add_subdirectory(fuzz)
endif()
