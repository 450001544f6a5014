fxlens_library(run USES fxlens_c10d)
