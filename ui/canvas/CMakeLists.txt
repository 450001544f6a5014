fxlens_library(canvas USES fxlens_session Qt6::Widgets)
fxlens_precompile_qt(fxlens_canvas)
