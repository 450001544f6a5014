add_subdirectory(report)

fxlens_library(lenses USES fxlens_report fxlens_compute fxlens_run fxlens_dtensor fxlens_dynamo fxlens_inductor
    fxlens_jit fxlens_versions PRIVATE fxlens_io)
