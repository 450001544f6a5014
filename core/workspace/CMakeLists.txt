add_compile_options(${FXLENS_LIGHT_OPTIMISATION})
fxlens_library(workspace USES fxlens_io fxlens_run fxlens_view
    PRIVATE fxlens_diff fxlens_lenses)
