fxlens_library(c10d USES fxlens_graph)
