fxlens_library(versions USES fxlens_graph PRIVATE nlohmann_json::nlohmann_json)
