fxlens_library(panels USES fxlens_export fxlens_session Qt6::Widgets)
