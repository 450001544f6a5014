fxlens_library(diff USES fxlens_graph PRIVATE fxlens_groups)
