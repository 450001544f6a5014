fxlens_library(dtensor USES fxlens_graph)
