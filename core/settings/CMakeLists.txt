fxlens_library(settings USES fxlens_graph PRIVATE nlohmann_json::nlohmann_json)
