fxlens_library(window USES fxlens_canvas fxlens_panels fxlens_export fxlens_page)

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB_RECURSE samples CONFIGURE_DEPENDS ${resources}/samples/*)
file(GLOB bundled CONFIGURE_DEPENDS ${resources}/icons/*.svg ${resources}/window.qss)
qt_add_resources(fxlens_window bundled PREFIX / BASE ${resources} FILES ${samples} ${bundled})
