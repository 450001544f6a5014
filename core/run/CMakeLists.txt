fxlens_library(run USES fxlens_graph)
