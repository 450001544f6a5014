fxlens_library(settings SOURCES AnnotationEdits.cpp MergeSet.cpp Settings.cpp StaleEdits.cpp USES fxlens_graph)
