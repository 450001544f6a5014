fxlens_library(export USES fxlens_scene fxlens_workspace
    PRIVATE fxlens_io)
