fxlens_library(workspace
    SOURCES AnnotationsJson.cpp PlanFile.cpp Renaming.cpp SavedView.cpp Script.cpp ShardingSection.cpp Workspace.cpp
        WorkspaceReader.cpp WorkspaceWriter.cpp
    USES fxlens_io fxlens_view
    PRIVATE fxlens_diff fxlens_lenses)
