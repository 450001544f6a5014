fxlens_library(canvas
    SOURCES Canvas.cpp CanvasInput.cpp CanvasOverlays.cpp History.cpp Minimap.cpp NodeMenu.cpp Neighbours.cpp
        NoteDialog.cpp NoteInput.cpp NoteMenu.cpp PlacementMenu.cpp
    USES fxlens_session Qt6::Widgets)
fxlens_precompile_qt(fxlens_canvas)
