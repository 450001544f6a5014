fxlens_library(layout_engine USES fxlens_base)
