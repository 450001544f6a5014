fxlens_library(ops USES fxlens_graph PRIVATE nlohmann_json::nlohmann_json)
