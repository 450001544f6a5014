fxlens_library(random_edits SOURCES RandomEdits.cpp USES fxlens_diff)
