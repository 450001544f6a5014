fxlens_library(comparison
    SOURCES Counterpart.cpp MergedGraph.cpp MergedReport.cpp Totals.cpp
    USES fxlens_diff fxlens_lenses fxlens_view)
