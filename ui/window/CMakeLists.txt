fxlens_library(window
    SOURCES
        Banner.cpp
        CommandPalette.cpp
        CompareActions.cpp
        ExportDialog.cpp
        FileActions.cpp
        GraphPicker.cpp
        MainWindow.cpp
        Menus.cpp
        PanelMenu.cpp
        PictureActions.cpp
        Recovery.cpp
        Samples.cpp
        SheetPreview.cpp
        Style.cpp
        TopBar.cpp
        WelcomePage.cpp
        WorkspaceActions.cpp
    USES fxlens_canvas fxlens_panels fxlens_export)

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB bundled CONFIGURE_DEPENDS ${resources}/samples/* ${resources}/icons/*.svg ${resources}/window.qss)
qt_add_resources(fxlens_window bundled PREFIX / BASE ${resources} FILES ${bundled})
fxlens_precompile_qt(fxlens_window)
