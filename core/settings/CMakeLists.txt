fxlens_library(settings SOURCES AnnotationEdits.cpp Settings.cpp StaleEdits.cpp USES fxlens_graph)
