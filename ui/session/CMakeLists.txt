fxlens_library(session USES fxlens_scene fxlens_comparison fxlens_lenses fxlens_workspace
    PRIVATE fxlens_io Threads::Threads)
