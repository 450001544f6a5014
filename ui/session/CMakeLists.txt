fxlens_library(session
    SOURCES AllowlistEdits.cpp FileWatcher.cpp Job.cpp Loading.cpp MergeEdits.cpp NoteEdits.cpp Query.cpp Search.cpp Session.cpp SessionDocument.cpp
        PlanEdits.cpp SessionComparison.cpp SessionSelection.cpp
    USES fxlens_scene fxlens_comparison fxlens_lenses fxlens_workspace
    PRIVATE fxlens_io Threads::Threads)
fxlens_precompile_qt(fxlens_session)
