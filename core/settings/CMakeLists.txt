fxlens_library(settings USES fxlens_graph)
