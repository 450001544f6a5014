fxlens_library(diff USES fxlens_graph PRIVATE fxlens_groups)

add_subdirectory(comparison)
