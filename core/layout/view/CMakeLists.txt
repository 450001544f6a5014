fxlens_library(view
    SOURCES Anchors.cpp BoxText.cpp Focus.cpp FoldedView.cpp GraphModel.cpp Layout.cpp OpenGroups.cpp SpatialIndex.cpp Stubs.cpp
    USES fxlens_groups fxlens_settings fxlens_layout_engine)
