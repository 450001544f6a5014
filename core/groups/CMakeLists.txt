fxlens_library(groups USES fxlens_graph)
