fxlens_library(test_support USES fxlens_io fxlens_run Qt6::Test)
target_compile_definitions(fxlens_test_support PRIVATE FXLENS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
