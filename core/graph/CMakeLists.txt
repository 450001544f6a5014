fxlens_library(graph USES fxlens_base
    PRIVATE nlohmann_json::nlohmann_json)
