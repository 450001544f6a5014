fxlens_library(canvas USES fxlens_session Qt6::Widgets)
