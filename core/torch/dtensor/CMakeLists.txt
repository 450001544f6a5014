fxlens_library(dtensor USES fxlens_groups PRIVATE nlohmann_json::nlohmann_json)
