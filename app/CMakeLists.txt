fxlens_sources(sources)
add_executable(fxlens ${sources})
target_link_libraries(fxlens PRIVATE fxlens_export fxlens_io fxlens_lenses fxlens_window CLI11::CLI11)
set_source_files_properties(CommandLine.cpp WindowCommand.cpp PROPERTIES COMPILE_DEFINITIONS FXLENS_VERSION="${PROJECT_VERSION}")
