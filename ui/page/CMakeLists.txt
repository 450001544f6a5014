fxlens_library(page USES fxlens_lenses fxlens_scene fxlens_workspace
    PRIVATE fxlens_panels)

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB parts CONFIGURE_DEPENDS ${resources}/page/*)
qt_add_resources(fxlens_page page PREFIX / BASE ${resources} FILES ${parts})
