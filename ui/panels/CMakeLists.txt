fxlens_library(panels USES fxlens_export fxlens_session Qt6::Widgets)
fxlens_precompile_qt(fxlens_panels)
