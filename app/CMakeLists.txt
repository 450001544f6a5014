set(FXLENS_HEADERS widgets)
add_compile_options(${FXLENS_LIGHT_OPTIMISATION})
fxlens_sources(sources)
add_executable(fxlens ${sources})
target_link_libraries(fxlens PRIVATE fxlens_export fxlens_io fxlens_lenses fxlens_window CLI11::CLI11)
target_compile_definitions(fxlens PRIVATE FXLENS_VERSION="${PROJECT_VERSION}")

# `fxlens record` brings the Python package to an interpreter that may lack it.
set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB package CONFIGURE_DEPENDS ${resources}/python/fxlens/*.py)
set_source_files_properties(${resources}/record/sitecustomize.py PROPERTIES QT_RESOURCE_ALIAS sitecustomize.py)
qt_add_resources(fxlens python PREFIX /python BASE ${resources}/python FILES ${package} ${resources}/record/sitecustomize.py)
fxlens_precompile(fxlens)
