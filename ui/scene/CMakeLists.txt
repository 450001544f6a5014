fxlens_library(scene USES fxlens_view fxlens_report Qt6::Gui)
