fxlens_library(export
    SOURCES DotExport.cpp Export.cpp OutputFile.cpp Sheet.cpp SvgDevice.cpp
    USES fxlens_scene fxlens_workspace
    PRIVATE fxlens_io)
fxlens_precompile_qt(fxlens_export)
