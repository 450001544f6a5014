add_subdirectory(report)
add_subdirectory(fusion/inductor)
add_subdirectory(sharding/dtensor)

fxlens_library(lenses USES fxlens_report fxlens_compute fxlens_groups fxlens_settings fxlens_inductor fxlens_dtensor)
