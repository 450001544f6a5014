add_subdirectory(scene)
add_subdirectory(export)

set(CMAKE_AUTOMOC ON)
add_compile_options(${FXLENS_LIGHT_OPTIMISATION})
add_subdirectory(session)
add_subdirectory(canvas)
add_subdirectory(panels)
add_subdirectory(window)
