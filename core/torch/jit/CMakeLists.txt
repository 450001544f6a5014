fxlens_library(jit USES fxlens_groups fxlens_ops PRIVATE nlohmann_json::nlohmann_json)
