fxlens_library(report USES fxlens_settings nlohmann_json::nlohmann_json)
