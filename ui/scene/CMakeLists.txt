fxlens_library(scene
    SOURCES BoxPainter.cpp Contours.cpp Label.cpp Legend.cpp LinkPainter.cpp NoteLayout.cpp NotePainter.cpp Scene.cpp
        ScenePainter.cpp Theme.cpp Tooltip.cpp
    USES fxlens_view fxlens_report Qt6::Gui)
fxlens_precompile_qt(fxlens_scene)
